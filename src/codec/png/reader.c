// The streaming reader: inflate, unfilter and expand are separate steps, so different bands can be in each.
#include "codec/joined.h"
#include "codec/png/expand.h"
#include "codec/png/inflate.h"
#include "codec/png/png.h"
#include "codec/png/via_stb.h"
#include "codec/simd.h"
#include "codec/stb.h"

#include <stdlib.h>

typedef struct {
    Reader base;
    Source *source;
    PngInfo info;
    size_t row_bytes;
    PngInflater *inflater;
    uint8_t *last_row; // of the band before, unfiltered
} PngReader;

static bool start(Reader *base, Error *error) {
    PngReader *reader = (PngReader *)base;
    if (!png_inflater_open(reader->source, &reader->info, &reader->inflater, error))
        return false;
    base->own_threads = png_inflater_choose(reader->inflater, base->threads);
    reader->last_row = calloc(1, reader->row_bytes + UNFILTER_PADDING);
    return reader->last_row || FAIL_MEMORY(error);
}

// A fault further on in the stream is the better explanation, and the same however far ahead it has been
// read.
static bool check_filters(const PngReader *reader, const Band *band, Error *error) {
    for (size_t y = 0; y < band->pixels.height; y++)
        if (band->fetched.data[y * (reader->row_bytes + 1)] >= FILTER_COUNT)
            return png_inflater_finish(reader->inflater, &(Warnings){0}, error) &&
                   FAIL(error, "corrupt PNG: row %zu has an invalid filter", band->first_row + y);
    return true;
}

static bool inflate_band(Reader *base, Band *band, Error *error) {
    const PngReader *reader = (PngReader *)base;
    size_t size = (reader->row_bytes + 1) * band->pixels.height;
    if (!buffer_reserve(&band->fetched, size + UNFILTER_PADDING, error) ||
        !png_inflate(reader->inflater, band->fetched.data, size, error))
        return false;
    memset(band->fetched.data + size, 0, UNFILTER_PADDING);
    return check_filters(reader, band, error);
}

static FilteredRows rows_of(const PngReader *reader, const Band *band) {
    return (FilteredRows){band->fetched.data + 1, reader->last_row, reader->row_bytes, band->pixels.height,
                          png_row_bytes(&reader->info, 1)};
}

static bool unfilter_band(Reader *base, Band *band, Error *error) {
    (void)error;
    const PngReader *reader = (PngReader *)base;
    FilteredRows rows = rows_of(reader, band);
    simd()->unfilter_rows(&rows);
    memcpy(reader->last_row, filtered_row(&rows, rows.count - 1), rows.row_bytes);
    return true;
}

static bool expand_band(Reader *base, Band *band, Error *error) {
    const PngReader *reader = (PngReader *)base;
    FilteredRows rows = rows_of(reader, band);
    if (!png_needs_expanding(&reader->info)) {
        band->pixels.data = rows.first;
        band->pixels.stride = rows.row_bytes + 1;
        return true;
    }
    if (!picture_place(&band->pixels, &band->expanded, error))
        return false;
    for (uint32_t y = 0; y < rows.count; y++)
        png_expand_row(&reader->info, filtered_row(&rows, y), picture_row(&band->pixels, y));
    return true;
}

static bool finish(Reader *base, Error *error) {
    return png_inflater_finish(((PngReader *)base)->inflater, base->warnings, error);
}

bool png_copy_for_stb(Reader *base, Buffer *copy, Error *error) {
    PngReader *reader = (PngReader *)base;
    return png_rebuild(reader->source, &reader->info, copy, base->warnings, error);
}

static bool decode_whole(Reader *base, Error *error) {
    Buffer copy = {0};
    base->whole = base->shape;
    bool decoded =
        png_copy_for_stb(base, &copy, error) && stb_decode(buffer_span(&copy), &base->whole, error);
    buffer_free(&copy);
    return decoded;
}

static void release(Reader *base) {
    PngReader *reader = (PngReader *)base;
    png_inflater_close(reader->inflater);
    free(reader->last_row);
    stb_release(&base->whole);
}

static void leave_to_stb(PngReader *png) {
    static const ReaderOps whole = {.start = decode_whole, .expand = reader_view_whole, .release = release};
    png->base.ops = &whole;
    png->base.in_memory = true;
    png->base.held_bytes = 3 * picture_bytes(&png->base.shape) + 2 * png->info.data_bytes;
}

bool png_reader_open(const ReaderSetup *setup, Reader **reader, Error *error) {
    static const ReaderOps streaming = {.start = start,
                                        .fetch = inflate_band,
                                        .restore = unfilter_band,
                                        .expand = expand_band,
                                        .finish = finish,
                                        .release = release};
    PngReader *png = reader_new(sizeof *png, &streaming, setup, reader);
    if (!png)
        return FAIL_MEMORY(error);
    if (!png_scan(setup->source, &png->info, &png->base.metadata, error))
        return false;
    png->source = setup->source;
    png->row_bytes = png_row_bytes(&png->info, png->info.width);
    png->base.shape = png_shape(&png->info);
    if (png->base.shape.format.channels == 1 && png->info.depth < 8)
        png->base.packed_bits = png->info.depth;
    if (png->info.animated)
        warn(setup->warnings, WARNING_ANIMATED, ADVICE_NONE,
             "it is animated; only its default picture was converted");
    if (png->info.interlaced)
        leave_to_stb(png);
    return check_for_joined_picture(png->source, png->info.end, setup->warnings, error);
}

const PngInfo *png_reader_info(const Reader *reader) {
    return &((const PngReader *)reader)->info;
}
