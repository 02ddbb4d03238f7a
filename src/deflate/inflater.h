// What cugray's own inflaters have in common. They take only streams that are sound and ordinary: at anything
// else they stop, without a reason, and the caller starts again in the usual way.
#pragma once

#include "deflate/blocks.h"

#include <assert.h>

// A zlib stream, from just after its header.
typedef struct {
    // Reads the next `size` bytes, which are at most `left`.
    bool (*read)(void *context, uint8_t *into, size_t size);
    void *context;
    uint64_t left;
} ZlibInput;

static inline bool zlib_input_read(ZlibInput *input, uint8_t *into, size_t size) {
    assert(size <= input->left);
    input->left -= size;
    return input->read(input->context, into, size);
}

// The forms of the inner loops that suit the processor.
typedef struct {
    GuessBlockStart *guess_block_start;
    DecodeStretch *decode_stretch;
} InflateLoops;

typedef struct OwnInflater OwnInflater;

// For one thread at a time. The input is the inflater's alone until that is finished or closed.
struct OwnInflater {
    bool (*read)(OwnInflater *inflater, uint8_t *into, size_t size);
    // True if the stream ends just here, and states this Adler-32.
    bool (*finish)(OwnInflater *inflater, uint32_t adler);
    void (*close)(OwnInflater *inflater);
};

// Inflates one zlib stream on the caller's thread. That beats ISA-L only where the symbols are decoded in
// lanes.

enum { SERIAL_PIECE_BYTES = 48 << 10 };

// `data` is decoded about `piece_bytes` at a time, at least 2 KB. NULL
// if it cannot start, or the first block is of a kind that lanes do not help with.
OwnInflater *serial_inflater_open(ZlibInput data, InflateLoops loops, size_t piece_bytes);

// Inflates one zlib stream on several threads of its own.

enum { PARALLEL_PIECE_BYTES = 256 << 10, MAX_INFLATING_THREADS = 12 };

// Each thread takes `piece_bytes` of `data` at a time: a multiple of 4,
// and at least 2 KB. NULL if it cannot start.
OwnInflater *parallel_inflater_open(ZlibInput data, InflateLoops loops, size_t piece_bytes, int threads);
