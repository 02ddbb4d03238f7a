// Rows of pixels in memory. 16-bit samples are big-endian everywhere, as PNG and PNM store them.
#pragma once

#include "base/shared.h"

typedef struct {
    uint32_t channels;     // 1 gray, 2 gray and alpha, 3 RGB, 4 RGBA
    uint32_t sample_bytes; // 1 or 2
} PixelFormat;

// A view: it owns nothing. With `data` NULL it describes a picture that is not in memory.
typedef struct {
    uint8_t *data;
    size_t stride;
    uint32_t width;
    uint32_t height;
    PixelFormat format;
} Picture;

SHARED bool has_alpha(PixelFormat format) {
    return format.channels % 2 == 0;
}

SHARED bool has_colour(PixelFormat format) {
    return format.channels >= 3;
}

SHARED uint32_t pixel_bytes(PixelFormat format) {
    return format.channels * format.sample_bytes;
}

SHARED uint32_t sample_max(PixelFormat format) {
    return format.sample_bytes == 2 ? 65535 : 255;
}

SHARED PixelFormat gray_format(PixelFormat format) {
    format.channels = has_alpha(format) ? 2 : 1;
    return format;
}

SHARED uint32_t load_sample(const uint8_t *row, size_t index, uint32_t sample_bytes) {
    return sample_bytes == 2 ? load_be16(row + 2 * index) : row[index];
}

SHARED void store_sample(uint8_t *row, size_t index, uint32_t sample_bytes, uint32_t value) {
    if (sample_bytes == 2)
        store_be16(row + 2 * index, value);
    else
        row[index] = (uint8_t)value;
}

SHARED size_t picture_row_bytes(const Picture *picture) {
    return (size_t)picture->width * pixel_bytes(picture->format);
}

SHARED size_t picture_bytes(const Picture *picture) {
    return picture_row_bytes(picture) * picture->height;
}

SHARED uint8_t *picture_row(const Picture *picture, uint32_t y) {
    return picture->data + y * picture->stride;
}

SHARED Picture picture_rows(const Picture *picture, uint32_t first, uint32_t count) {
    Picture part = *picture;
    part.data = picture_row(picture, first);
    part.height = count;
    return part;
}

#ifndef __cplusplus
#include "base/buffer.h"

static inline Picture picture_shape(uint32_t width, uint32_t height, PixelFormat format) {
    return (Picture){NULL, (size_t)width * pixel_bytes(format), width, height, format};
}

// Gives `picture` tightly packed rows in `storage`.
bool picture_place(Picture *picture, Buffer *storage, Error *error);
void picture_copy(const Picture *from, const Picture *to);
#endif
