// Writes gray pages: each band as a strip of Deflate, or a whole 1-bit page as one strip of Group 4.
#include "codec/png/strip_rules.h"
#include "codec/tiff/fax.h"
#include "codec/tiff/strip.h"
#include "codec/tiff/tags.h"
#include "codec/tiff/tiff.h"

enum {
    GROUP_4 = 4,
    DEFLATE = 8,
    ZERO_IS_WHITE = 0,
    ZERO_IS_BLACK = 1,
    INTERLEAVED = 1,
    LEFT_NEIGHBOUR = 2,
    STRAIGHT_ALPHA = 2
};

typedef struct {
    Writer base;
    TiffBuilder builder;
    // These belong to the current page.
    Encoder encoder;
    TiffFields fields;
    Buffer strip_offsets, strip_sizes; // of uint64_t
    FaxEncoder *fax;                   // NULL unless the page has 1 bit
    uint64_t strip_start;
} TiffWriter;

static bool encode(Writer *base, Band *band, Error *error) {
    const TiffWriter *writer = (TiffWriter *)base;
    return writer->fax ? tiff_pack_bits(band, error) : tiff_deflate_strip(band, writer->encoder, error);
}

static bool end_strip(TiffWriter *writer, Error *error) {
    uint64_t start = writer->strip_start, size = writer->builder.spool.size - start;
    writer->strip_start += size;
    return buffer_append(&writer->strip_offsets, &start, sizeof start, error) &&
           buffer_append(&writer->strip_sizes, &size, sizeof size, error);
}

static bool emit(Writer *base, Band *band, Error *error) {
    TiffWriter *writer = (TiffWriter *)base;
    if (writer->fax)
        return fax_encode(writer->fax, band->encoded.data, band->pixels.height, error) &&
               (!band->last || end_strip(writer, error));
    return spool_write(&writer->builder.spool, band->encoded.data, band->encoded.size, error) &&
           end_strip(writer, error);
}

static bool finish(Writer *base, Error *error) {
    TiffWriter *writer = (TiffWriter *)base;
    return tiff_add_offsets(&writer->fields, TAG_STRIP_OFFSETS, &writer->strip_offsets, error) &&
           tiff_add_offsets(&writer->fields, TAG_STRIP_BYTES, &writer->strip_sizes, error) &&
           tiff_add_page(&writer->fields, error);
}

static bool add_layout(TiffFields *page, const WriterSetup *setup, uint32_t rows, Error *error) {
    const Picture *shape = &setup->shape;
    bool is_fax = setup->packed_bits == 1;
    uint16_t depth = is_fax ? 1 : (uint16_t)(8 * shape->format.sample_bytes), bits[] = {depth, depth};
    return tiff_add_integer(page, TAG_WIDTH, shape->width, error) &&
           tiff_add_integer(page, TAG_HEIGHT, shape->height, error) &&
           tiff_add(page, TAG_BITS, TYPE_SHORT,
                    (Span){(uint8_t *)bits, sizeof *bits * shape->format.channels}, error) &&
           tiff_add_integer(page, TAG_COMPRESSION, is_fax ? GROUP_4 : DEFLATE, error) &&
           tiff_add_integer(page, TAG_PHOTOMETRIC, is_fax ? ZERO_IS_WHITE : ZERO_IS_BLACK, error) &&
           tiff_add_integer(page, TAG_SAMPLES, shape->format.channels, error) &&
           tiff_add_integer(page, TAG_STRIP_ROWS, is_fax ? shape->height : MIN(rows, shape->height), error) &&
           tiff_add_integer(page, TAG_PLANAR, INTERLEAVED, error) &&
           (is_fax || tiff_add_integer(page, TAG_PREDICTOR, LEFT_NEIGHBOUR, error)) &&
           (!has_alpha(shape->format) || tiff_add_integer(page, TAG_EXTRA_SAMPLES, STRAIGHT_ALPHA, error));
}

static bool begin_page(Writer *base, const WriterSetup *setup, Error *error) {
    TiffWriter *writer = (TiffWriter *)base;
    fax_close(writer->fax);
    writer->fax = NULL;
    writer->encoder = setup->encoder;
    writer->fields.list.size = 0;
    base->band_rows = strip_rows(picture_row_bytes(&setup->shape));
    if (!add_layout(&writer->fields, setup, base->band_rows, error) ||
        !tiff_add_metadata(&writer->fields, setup->metadata, error))
        return false;
    writer->strip_start = writer->builder.spool.size;
    return setup->packed_bits != 1 || fax_open(&setup->shape, &writer->builder.spool, &writer->fax, error);
}

static bool end(Writer *base, Error *error) {
    return tiff_builder_finish(&((TiffWriter *)base)->builder, error);
}

static void release(Writer *base) {
    TiffWriter *writer = (TiffWriter *)base;
    fax_close(writer->fax);
    tiff_builder_free(&writer->builder);
    buffer_free(&writer->fields.list);
    buffer_free(&writer->strip_offsets);
    buffer_free(&writer->strip_sizes);
}

bool tiff_writer_open(const WriterSetup *setup, Writer **base, Error *error) {
    static const WriterOps ops = {.encode = encode,
                                  .emit = emit,
                                  .finish = finish,
                                  .next_frame = begin_page,
                                  .end = end,
                                  .release = release};
    TiffWriter *writer = writer_new(sizeof *writer, &ops, base);
    if (!writer)
        return FAIL_MEMORY(error);
    writer->fields.builder = &writer->builder;
    return tiff_builder_open(&writer->builder, setup->sink, error) && begin_page(*base, setup, error);
}
