#include "pixel/reduce.h"

ALWAYS_INLINE void reduce_row(const uint8_t *from, PixelFormat had, uint8_t *to, PixelFormat kept,
                              size_t width, int background) {
    uint32_t max = sample_max(had);
    bool flatten = has_alpha(had) && !has_alpha(kept) && background != NO_BACKGROUND;
    for (size_t x = 0; x < width; x++) {
        uint32_t values[2] = {load_sample(from, x * had.channels, had.sample_bytes),
                              has_alpha(had) ? load_sample(from, 2 * x + 1, had.sample_bytes) : max};
        if (flatten) {
            uint32_t behind = (uint32_t)background * (max / 255);
            values[0] = (values[0] * values[1] + behind * (max - values[1]) + max / 2) / max;
        }
        for (uint32_t k = 0; k < (has_alpha(kept) ? 2U : 1U); k++) {
            uint32_t value = kept.sample_bytes < had.sample_bytes ? (values[k] + 128) / 257 : values[k];
            store_sample(to, x * kept.channels + k, kept.sample_bytes, value);
        }
    }
}

void reduce_pixels(const Picture *from, const Picture *to, int background) {
    for (uint32_t y = 0; y < from->height; y++) {
        const uint8_t *had = picture_row(from, y);
        uint8_t *kept = picture_row(to, y);
        // With constant formats the common case needs no division, and vectorises.
        if (from->format.sample_bytes == 1 && has_alpha(from->format) && !has_alpha(to->format))
            reduce_row(had, (PixelFormat){2, 1}, kept, (PixelFormat){1, 1}, from->width, background);
        else
            reduce_row(had, from->format, kept, to->format, from->width, background);
    }
}
