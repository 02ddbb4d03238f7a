// The shared memory of a team that inflates one file, and its view of the input.
#pragma once

#include "png/inflate_codes.h"
#include "png/job.h"

enum {
    SEGMENT_WORDS = 7, // of input, for each thread; odd, so that the threads start in different banks
    SEGMENT_BITS = SEGMENT_WORDS * 32,
    STAGED_WORDS = TEAM * SEGMENT_WORDS + 4, // the last token may run past the last segment
    LITLEN_LOOKUP_BITS = 10,
    DISTANCE_LOOKUP_BITS = MAX_PRECODE_BITS,
    RING_CELLS = 16384,
    GROUP_CELLS = INFLATE_SLICE / TEAM, // a thread's share of a slice
};

// An output byte that is yet to be resolved: a literal below 256, or else 255 plus how far back its value is.
typedef uint16_t Cell;

// A cell that nobody has written equals the one before it, which saves writing most of a match. The first
// cell of a group is always written.
enum { AS_BEFORE = UINT16_MAX };

// Aligned, so that it moves in one instruction.
typedef struct __attribute__((aligned(GROUP_CELLS * sizeof(Cell)))) {
    Cell cells[GROUP_CELLS];
} Group;

// This just fits the 48 KB that every GPU gives a block.
typedef struct {
    union {
        Cell cells[RING_CELLS];
        Group groups[RING_CELLS / GROUP_CELLS];
    } ring;
    uint32_t staged[STAGED_WORDS];

    // The current deflate block.
    Entry litlen_table[(1 << LITLEN_LOOKUP_BITS) + FIXED_LITLEN_SYMBOLS];
    Entry distance_table[(1 << DISTANCE_LOOKUP_BITS) + FIXED_DISTANCE_SYMBOLS];
    Code litlen, distance; // while a header is read, the distance code's place holds the precode
    uint8_t lengths[FIXED_LITLEN_SYMBOLS + FIXED_DISTANCE_SYMBOLS];
    uint32_t header_end;

    // Each thread's segment. Positions are bits of `staged`.
    uint16_t start[TEAM], end[TEAM];
    uint8_t stop[TEAM];        // MEANS_END or MEANS_NOTHING if it met one, and otherwise 0
    uint32_t output[TEAM + 1]; // how many bytes it makes, and later where they go
    uint32_t first_moved, first_stopped;

    uint32_t invalid;
} InflateShared;

// Where the team has got to. Every thread keeps an equal copy, in registers.
typedef struct {
    uint32_t at;       // in bits of the file's data
    uint32_t produced; // cells written
    uint32_t flushed;  // of those, stored as bytes
    uint32_t rounds_left;
} Cursor;

// Copies the input from the word that holds bit `at`. Past its end come zeros.
DEVICE void stage_input(InflateShared *shared, const PngFile *file, uint32_t at) {
    const uint8_t *data = file->data;
    uint32_t size = file->data_bytes;
    EACH_THREAD (thread) {
        UNROLLED
        for (uint32_t k = 0; k <= SEGMENT_WORDS; k++) {
            uint32_t word = k * TEAM + thread, byte = (at / 32 + word) * 4;
            if (word < STAGED_WORDS)
                shared->staged[word] = byte < size ? load_32(data + byte) : 0;
        }
    }
}

// The 32 bits from a position in `staged` on.
DEVICE uint32_t peek(const InflateShared *shared, uint32_t position) {
    return bits_across(shared->staged[position / 32], shared->staged[position / 32 + 1], position);
}
