#include "codec/png/filter.h"

#include "base/cpu.h"

static void filter_row(uint32_t filter, const uint8_t *row, const uint8_t *above, size_t step, size_t from,
                       size_t size, uint8_t *residuals) {
    for (size_t at = from; at < size; at++)
        residuals[at] = (uint8_t)(row[at] - predict_at(filter, row, above, at, step));
}

static uint32_t cost(uint32_t filter, const uint8_t *residuals, size_t size) {
    uint32_t sum = 0;
    for (size_t at = 1; at < size; at++)
        sum += byte_cost(filter, residuals[at], residuals[at - 1]);
    return sum;
}

uint64_t repeats_of_word(const uint8_t *block, size_t size, size_t word) {
    uint64_t repeats = 0;
    for (size_t at = MAX(word * 64, 1); at < MIN(word * 64 + 64, size); at++)
        repeats |= (uint64_t)(block[at] == block[at - 1]) << at % 64;
    return repeats;
}

static void find_repeats(const uint8_t *block, size_t size, uint64_t *repeats) {
    for (size_t word = 0; word < mask_words(size); word++)
        repeats[word] = repeats_of_word(block, size, word);
}

const FilterLoops filter_loops_portable = {filter_row, cost, find_repeats};

const FilterLoops *filter_loops(void) {
#ifdef __x86_64__
    if (cpu_has_avx2())
        return &filter_loops_avx2;
#endif
    return &filter_loops_portable;
}

void filter_picture_row(uint32_t filter, const Picture *picture, uint32_t y, uint8_t *residuals) {
    filter_loops()->filter(filter, picture_row(picture, y), y > 0 ? picture_row(picture, y - 1) : NULL,
                           pixel_bytes(picture->format), 0, picture_row_bytes(picture), residuals);
}
