#include "codec/png/expand.h"

bool png_needs_expanding(const PngInfo *info) {
    return info->colour_type == PNG_PALETTE || info->depth < 8 || info->has_transparency;
}

ALWAYS_INLINE uint32_t packed_sample(const uint8_t *stored, size_t x, uint32_t depth) {
    size_t bit = x * depth;
    return stored[bit / 8] >> (8 - depth - bit % 8) & ((1U << depth) - 1);
}

ALWAYS_INLINE void expand_palette(const PngInfo *info, const uint8_t *stored, uint8_t *pixels,
                                  uint32_t depth) {
    size_t step = info->has_transparency ? 4 : 3, last = info->width - 1;
    // Copying four bytes is quicker than three, and the next pixel covers the extra one.
    for (size_t x = 0; x < last; x++)
        memcpy(pixels + x * step, info->palette[packed_sample(stored, x, depth)], 4);
    memcpy(pixels + last * step, info->palette[packed_sample(stored, last, depth)], step);
}

static void expand_packed_gray(const PngInfo *info, const uint8_t *stored, uint8_t *pixels) {
    uint32_t depth = info->depth, scale = 255 / ((1U << depth) - 1), key = info->key[0];
    bool keyed = info->has_transparency;
    for (size_t x = 0, width = info->width; x < width; x++) {
        uint32_t value = packed_sample(stored, x, depth);
        *pixels++ = (uint8_t)(value * scale);
        if (keyed)
            *pixels++ = value == key ? 0 : 255;
    }
}

static void expand_key(const PngInfo *info, const uint8_t *stored, uint8_t *pixels) {
    uint32_t channels = png_stored_channels(info), bytes = info->depth / 8;
    for (size_t x = 0; x < info->width; x++) {
        bool is_key = true;
        for (uint32_t k = 0; k < channels; k++) {
            uint32_t value = load_sample(stored, x * channels + k, bytes);
            store_sample(pixels, x * (channels + 1) + k, bytes, value);
            is_key &= value == info->key[k];
        }
        store_sample(pixels, x * (channels + 1) + channels, bytes, is_key ? 0 : 65535);
    }
}

void png_expand_row(const PngInfo *info, const uint8_t *stored, uint8_t *pixels) {
    if (info->colour_type == PNG_PALETTE && info->depth == 8)
        expand_palette(info, stored, pixels, 8);
    else if (info->colour_type == PNG_PALETTE)
        expand_palette(info, stored, pixels, info->depth);
    else if (info->depth < 8)
        expand_packed_gray(info, stored, pixels);
    else
        expand_key(info, stored, pixels);
}
