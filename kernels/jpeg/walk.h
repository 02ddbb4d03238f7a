// A thread walks through one segment of the coded data: it reads the symbols that start there, and counts the
// blocks that end. From a wrong state it reads nonsense, but stays within its bounds.
#pragma once

#include "jpeg/decode_job.h"

// A team's copy of what its walks read.
typedef struct {
    union {
        CodePair pairs[SCAN_COMPONENTS];
        uint32_t pair_words[SCAN_COMPONENTS * sizeof(CodePair) / sizeof(uint32_t)];
    };
    uint32_t words[CHUNK_WORDS + 1]; // first bit on top
} ChunkCopy;

DEVICE void copy_chunk(ChunkCopy *copy, const JpegDecodeJob *job, uint32_t chunk, uint32_t thread) {
    const uint32_t *data = job->data + (size_t)chunk * CHUNK_WORDS;
    uint32_t pair_words = job->scan.pair_count * (uint32_t)(sizeof(CodePair) / sizeof(uint32_t));
    uint32_t words = MIN((job->scan.data_bytes + 3) / 4 - chunk * CHUNK_WORDS, (uint32_t)CHUNK_WORDS) + 1;
    for (size_t k = thread; k < pair_words; k += TEAM)
        copy->pair_words[k] = load_32((const uint8_t *)job->pairs + k * sizeof(uint32_t));
    for (uint32_t k = thread; k < words; k += TEAM)
        copy->words[k] = swap_bytes(data[k]);
}

typedef struct {
    uint32_t at;              // the next bit of the scan's data
    uint32_t slot, place;     // which block of the unit it is in, and at which coefficient
    uint32_t interval, limit; // the restart interval, and the bit where that ends
} Walker;

// Where a block starts, at the segment's first bit. It is true of the scan's first segment, and a guess for
// others.
enum { FRESH_CROSSING = 0 };

DEVICE Walker enter_segment(const JpegDecodeJob *job, uint32_t first_bit, uint32_t crossing) {
    const uint32_t *ends = job->interval_ends;
    Walker walker = {first_bit + (crossing & 31), crossing >> 5 & 15, crossing >> 9, 0, 0};
    for (uint32_t last = job->scan.interval_count - 1; walker.interval < last;) {
        uint32_t middle = (walker.interval + last) / 2;
        if (ends[middle] * 8 < walker.at)
            walker.interval = middle + 1;
        else
            last = middle;
    }
    walker.limit = ends[walker.interval] * 8;
    return walker;
}

DEVICE Crossing leave_segment(const Walker *walker, uint32_t end) {
    return (Crossing)((walker->at - end) | walker->slot << 5 | walker->place << 9);
}

// Follows a symbol that would pass the interval's end. In a sound file it is made of the bits that pad the
// last byte.
DEVICE void restart(const JpegDecodeJob *job, Walker *walker) {
    walker->at = walker->limit;
    walker->slot = walker->place = 0;
    walker->interval = MIN(walker->interval + 1, job->scan.interval_count - 1);
    walker->limit = job->interval_ends[walker->interval] * 8;
}

// Notes where a block ends. It must be one of its interval's, and the last of them must leave no byte unread.
DEVICE bool note_block(const JpegDecodeJob *job, const Walker *walker, uint32_t block) {
    const Scan *scan = &job->scan;
    uint32_t first = walker->interval * scan->interval_units * scan->unit_blocks;
    uint32_t end = MIN((walker->interval + 1) * scan->interval_units, scan->unit_count) * scan->unit_blocks;
    if (block < first || block >= end)
        return false;
    job->block_ends[block] = walker->at;
    return block + 1 < end || walker->limit - walker->at < 8;
}

typedef struct {
    Crossing exit;
    uint32_t block; // the one that it is in at the end
    bool sound;     // known only if it took notes
} Walked;

DEVICE Walked walk(const ChunkCopy *copy, const JpegDecodeJob *job, uint32_t segment, Crossing entry,
                   uint32_t block, bool takes_notes) {
    Walked walked = {FRESH_CROSSING, block, true};
    uint32_t first_bit = segment * SEGMENT_BITS,
             end = MIN(first_bit + SEGMENT_BITS, job->scan.data_bytes * 8);
    if (first_bit >= end)
        return walked;
    uint32_t first_word = segment / TEAM * CHUNK_WORDS, slot_pairs = job->scan.slot_pairs;
    // Where all blocks have the same codes, nothing would ever correct a wrong slot, and nothing depends on
    // it.
    uint32_t slots = job->scan.pair_count == 1 ? 1 : job->scan.unit_blocks;
    Walker walker = enter_segment(job, first_bit, entry);
    while (walker.at < end) {
        const CodePair *pair = &copy->pairs[pair_of_slot(slot_pairs, walker.slot)];
        const uint32_t *words = copy->words + (walker.at / 32 - first_word);
        uint32_t symbol =
            read_symbol(walker.place == 0 ? &pair->dc : &pair->ac, top_bits(words[0], words[1], walker.at));
        walker.at += symbol_bits(symbol);
        walker.place += symbol_advance(symbol);
        if (walker.at > walker.limit) {
            restart(job, &walker);
            continue;
        }
        if (takes_notes && (symbol_advance(symbol) == 0 || (walker.place > DCT_AREA && !ends_block(symbol))))
            walked.sound = false;
        if (walker.place >= DCT_AREA) {
            if (takes_notes && !note_block(job, &walker, walked.block))
                walked.sound = false;
            walked.block++;
            walker.place = 0;
            walker.slot = walker.slot + 1 < slots ? walker.slot + 1 : 0;
        }
    }
    walked.exit = leave_segment(&walker, end);
    return walked;
}
