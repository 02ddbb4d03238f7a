// The byte-parallel loops of PNG writing, in a portable and a vector form that give the same results.
#pragma once

#include "base/picture.h"
#include "codec/png/strip_rules.h"

typedef struct {
    // Writes the residuals of bytes `from` to `size` of a row. `above` may be NULL for None and Sub.
    void (*filter)(uint32_t filter, const uint8_t *row, const uint8_t *above, size_t step, size_t from,
                   size_t size, uint8_t *residuals);
    // Sums byte_cost over all residuals but the first.
    uint32_t (*cost)(uint32_t filter, const uint8_t *residuals, size_t size);
    // Fills all mask_words(size) words with the block's repeats.
    void (*find_repeats)(const uint8_t *block, size_t size, uint64_t *repeats);
} FilterLoops;

extern const FilterLoops filter_loops_portable;
extern const FilterLoops filter_loops_avx2;

const FilterLoops *filter_loops(void);

// Writes the residuals of row `y`. The first row has none above it, and takes only None and Sub.
void filter_picture_row(uint32_t filter, const Picture *picture, uint32_t y, uint8_t *residuals);

// One word of repeats, a byte at a time.
uint64_t repeats_of_word(const uint8_t *block, size_t size, size_t word);
