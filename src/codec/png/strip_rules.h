// How the strip encoder cuts, filters and tokenises a picture. These rules and strip_code.h fix every output
// byte, and the CPU and the GPU both follow them. docs/png-encoder.md explains the choices.
#pragma once

#include "codec/png/deflate.h"
#include "codec/png/predict.h"

enum {
    STRIP_TARGET_BYTES = 128 << 10,
    STRIP_ROW_MULTIPLE = 8,    // suits the unfiltering wavefront, which gets bands of the same height
    MAX_BLOCK_BYTES = 2 << 20, // only a single, very long row is cut into several blocks
    FILTER_SAMPLE_SPACING = 8, // rows 1, 9, 17 and so on of a strip choose its filter
    MIN_RUN = 6,
};

// The height of all strips but the last.
SHARED uint32_t strip_rows(size_t row_bytes) {
    if (row_bytes + 1 > STRIP_TARGET_BYTES)
        return 1;
    return (uint32_t)round_up(divide_up(STRIP_TARGET_BYTES, row_bytes + 1), STRIP_ROW_MULTIPLE);
}

// A rough price for a filtered byte, given the one before it. Repeats are free, and small residuals cheap.
enum { COST_OF_CHANGE = 4, MAX_COST_OF_SIZE = 8 };

SHARED uint32_t byte_cost(uint32_t filter, uint8_t byte, uint8_t previous) {
    uint32_t size = byte < 128 ? byte : 256U - byte;
    if (byte == previous)
        return 0;
    return COST_OF_CHANGE +
           (filter == FILTER_NONE ? (uint32_t)MAX_COST_OF_SIZE : MIN(size, (uint32_t)MAX_COST_OF_SIZE));
}

// From the summed costs of the sample rows. Paeth is the safest choice, so another must beat it clearly.
SHARED uint32_t choose_filter(uint32_t none_cost, uint32_t sub_cost, uint32_t paeth_cost) {
    if (MIN(none_cost, sub_cost) >= paeth_cost - paeth_cost / 16)
        return FILTER_PAETH;
    return none_cost < sub_cost ? FILTER_NONE : FILTER_SUB;
}

// A strip never looks at the one before it, so its first row cannot use Paeth.
SHARED uint32_t filter_of_row(uint32_t strip_filter, uint32_t row_in_strip) {
    return row_in_strip == 0 && strip_filter == FILTER_PAETH ? (uint32_t)FILTER_SUB : strip_filter;
}

// Runs. A block's bytes are described by bit masks, 64 bytes to a word. A byte is a repeat if it equals the
// byte before it in the block. MIN_RUN or more repeats in a row are a run, and are sent as matches at
// distance 1; every other byte is a literal.

// Masks have a word of zeros after the last that holds a byte.
SHARED size_t mask_words(size_t block_bytes) {
    return divide_up(block_bytes, 64) + 1;
}

SHARED uint64_t run_openings(uint64_t repeats, uint64_t next_repeats) {
    uint64_t openings = repeats;
    for (int k = 1; k < MIN_RUN; k++)
        openings &= repeats >> k | next_repeats << (64 - k);
    return openings;
}

// Which bytes of a word lie in a run, from its repeats and those of its neighbours.
SHARED uint64_t run_mask(uint64_t before, uint64_t repeats, uint64_t after) {
    uint64_t earlier = run_openings(before, repeats), openings = run_openings(repeats, after),
             mask = openings;
    for (int k = 1; k < MIN_RUN; k++)
        mask |= openings << k | earlier >> (64 - k);
    return mask;
}

// The length of the run that starts at byte `start`.
SHARED uint32_t run_length(const uint64_t *runs, uint32_t start) {
    uint32_t word = start / 64;
    uint64_t outside = ~runs[word] >> start % 64 << start % 64;
    while (outside == 0)
        outside = ~runs[++word];
    return word * 64 + lowest_bit(outside) - start;
}

// The next match of a run that has `left` bytes to go: the longest that leaves no rest too short for one.
SHARED uint32_t next_match(uint32_t left) {
    if (left <= MAX_MATCH)
        return left;
    return MIN(left - MIN_MATCH, (uint32_t)MAX_MATCH);
}
