#include "codec/pnm/pnm.h"

#include <stdio.h>

typedef struct {
    Writer base;
    Sink *sink;
    Buffer last_rows;
} PgmWriter;

static bool pack_rows(Writer *base, Band *band, Error *error) {
    (void)base;
    Picture packed = band->pixels;
    if (packed.stride == picture_row_bytes(&packed))
        return true;
    if (!picture_place(&packed, &band->encoded, error))
        return false;
    picture_copy(&band->pixels, &packed);
    band->pixels = packed;
    return true;
}

// PGM has no end marker. Its last rows stand in for one, and wait until the input has proved sound.
static bool emit(Writer *base, Band *band, Error *error) {
    PgmWriter *writer = (PgmWriter *)base;
    size_t size = picture_bytes(&band->pixels);
    return band->last ? buffer_append(&writer->last_rows, band->pixels.data, size, error)
                      : sink_write(writer->sink, band->pixels.data, size, error);
}

static bool finish(Writer *base, Error *error) {
    const PgmWriter *writer = (PgmWriter *)base;
    return sink_write(writer->sink, writer->last_rows.data, writer->last_rows.size, error);
}

static void release(Writer *base) {
    buffer_free(&((PgmWriter *)base)->last_rows);
}

bool pgm_write_head(Sink *sink, const Picture *shape, Error *error) {
    char header[48];
    int length = snprintf(header, sizeof header, "P5\n%u %u\n%u\n", shape->width, shape->height,
                          sample_max(shape->format));
    return sink_write(sink, header, (size_t)length, error);
}

bool pgm_writer_open(const WriterSetup *setup, Writer **writer, Error *error) {
    static const WriterOps ops = {.encode = pack_rows, .emit = emit, .finish = finish, .release = release};
    PgmWriter *pgm = writer_new(sizeof *pgm, &ops, writer);
    if (!pgm)
        return FAIL_MEMORY(error);
    pgm->sink = setup->sink;
    return pgm_write_head(setup->sink, &setup->shape, error);
}
