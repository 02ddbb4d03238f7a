#include "codec/jpeg/bare.h"
#include "codec/jpeg/jpeg.h"
#include "codec/jpeg/library.h"

typedef struct {
    Writer base;
    JpegEncoder encoder;
} JpegWriter;

static void write_rows(j_compress_ptr info, const Picture *rows) {
    for (uint32_t y = 0; y < rows->height; y++)
        jpeg_write_scanlines(info, &(JSAMPROW){picture_row(rows, y)}, 1);
}

static bool emit(Writer *base, Band *band, Error *error) {
    JpegEncoder *encoder = &((JpegWriter *)base)->encoder;
    JPEG_CATCH(&encoder->errors, error);
    write_rows(&encoder->info, &band->pixels);
    return true;
}

static bool finish(Writer *base, Error *error) {
    JpegEncoder *encoder = &((JpegWriter *)base)->encoder;
    JPEG_CATCH(&encoder->errors, error);
    jpeg_finish_compress(&encoder->info);
    return true;
}

static void release(Writer *base) {
    jpeg_encoder_close(&((JpegWriter *)base)->encoder);
}

static bool start(JpegEncoder *encoder, int quality, Error *error) {
    JPEG_CATCH(&encoder->errors, error);
    jpeg_set_quality(&encoder->info, quality, TRUE);
    jpeg_start_compress(&encoder->info, TRUE);
    return true;
}

bool jpeg_writer_open(const WriterSetup *setup, Writer **writer, Error *error) {
    static const WriterOps ops = {.emit = emit, .finish = finish, .release = release};
    JpegWriter *jpeg = writer_new(sizeof *jpeg, &ops, writer);
    if (!jpeg)
        return FAIL_MEMORY(error);
    return jpeg_encoder_open(&jpeg->encoder, setup->shape.width, setup->shape.height, setup->metadata,
                             setup->sink, error) &&
           start(&jpeg->encoder, setup->quality, error);
}

// libjpeg writes its tables and its other headers when it is first given rows, if only none.
static bool write_segments(JpegEncoder *encoder, Error *error) {
    JPEG_CATCH(&encoder->errors, error);
    jpeg_write_scanlines(&encoder->info, &(JSAMPROW){NULL}, 0);
    encoder->destination.term_destination(&encoder->info);
    return true;
}

bool jpeg_write_head(const WriterSetup *setup, Error *error) {
    Writer *writer = NULL;
    bool written =
        jpeg_writer_open(setup, &writer, error) && write_segments(&((JpegWriter *)writer)->encoder, error);
    writer_close(writer);
    return written;
}
