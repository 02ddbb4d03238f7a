// WebP, by libwebp. The first frame is decoded whole.
#include "codec/codec.h"
#include "codec/joined.h"
#include "codec/loader.h"

static bool sniff(Span head) {
    return span_has(head, 0, "RIFF", 4) && span_has(head, 8, "WEBP", 4);
}

#ifndef CUGRAY_LACKS_WEBP
#include <webp/demux.h>

// Those called Internal are what the inline WebPDemux and WebPInitDecoderConfig stand for.
// clang-format off
#define LIBWEBP_FUNCTIONS(X) \
    X(WebPDecode) X(WebPDemuxDelete) X(WebPDemuxGetChunk) X(WebPDemuxGetFrame) X(WebPDemuxGetI) \
    X(WebPDemuxInternal) X(WebPInitDecoderConfigInternal)
// clang-format on

static struct { LIBWEBP_FUNCTIONS(FUNCTION_POINTER) } libwebp;

static bool load_libwebp(Error *error) {
#define SLOT(name) FUNCTION_SLOT(libwebp, name)
    static const FunctionSlot slots[] = {LIBWEBP_FUNCTIONS(SLOT)};
    static Library library = {"libwebpdemux.so.2", "libwebpdemux2", "WebP", slots,
                              COUNT_OF(slots),     false,           NULL};
    return library_need(&library, error);
}

typedef struct {
    Reader base;
    WebPDemuxer *chunks; // it points into the source's view of the whole file
    WebPIterator frame;
    Buffer storage;
} WebpReader;

static bool start(Reader *base, Error *error) {
    WebpReader *reader = (WebpReader *)base;
    const WebPIterator *frame = &reader->frame;
    Picture *canvas = &base->whole;
    *canvas = base->shape;
    if (!picture_place(canvas, &reader->storage, error))
        return false;
    // An animation starts from transparent black.
    if ((uint32_t)frame->width != canvas->width || (uint32_t)frame->height != canvas->height)
        memset(canvas->data, 0, picture_bytes(canvas));
    size_t at = (size_t)frame->y_offset * canvas->stride + (size_t)frame->x_offset * canvas->format.channels;
    WebPDecoderConfig config;
    if (!libwebp.WebPInitDecoderConfigInternal(&config, WEBP_DECODER_ABI_VERSION))
        return FAIL(error, "libwebp is not the version that cugray was built with");
    config.output.colorspace = has_alpha(canvas->format) ? MODE_RGBA : MODE_RGB;
    config.output.is_external_memory = true;
    config.output.u.RGBA =
        (WebPRGBABuffer){canvas->data + at, (int)canvas->stride, picture_bytes(canvas) - at};
    VP8StatusCode status = libwebp.WebPDecode(frame->fragment.bytes, frame->fragment.size, &config);
    if (status == VP8_STATUS_OUT_OF_MEMORY)
        return FAIL_MEMORY(error);
    return (status == VP8_STATUS_OK && config.output.width == frame->width &&
            config.output.height == frame->height) ||
           FAIL(error, "corrupt WebP data");
}

static void release(Reader *base) {
    WebpReader *reader = (WebpReader *)base;
    libwebp.WebPDemuxDelete(reader->chunks);
    buffer_free(&reader->storage);
}

static bool take_chunk(WebpReader *reader, const char *name, bool (*take)(Metadata *, Span, Error *),
                       Error *error) {
    WebPChunkIterator found;
    return !libwebp.WebPDemuxGetChunk(reader->chunks, name, 1, &found) ||
           take(&reader->base.metadata, (Span){found.chunk.bytes, found.chunk.size}, error);
}

static bool open_reader(const ReaderSetup *setup, Reader **base, Error *error) {
    static const ReaderOps ops = {.start = start, .expand = reader_view_whole, .release = release};
    if (!load_libwebp(error))
        return false;
    WebpReader *reader = reader_new(sizeof *reader, &ops, setup, base);
    if (!reader)
        return FAIL_MEMORY(error);
    Span file;
    if (!source_view_all(setup->source, &file, error))
        return false;
    // After "RIFF" comes the size of what follows it.
    size_t end = 8 + (file.size < 8 ? 0 : load_le64(file.data) >> 32);
    if (file.size < end)
        return FAIL_CUT_SHORT(error);
    if (find_joined_picture(file, &end) && !warn_of_joined_picture(setup->warnings, error))
        return false;
    warn_of_trailer(file, end, setup->warnings);
    reader->chunks =
        libwebp.WebPDemuxInternal(&(WebPData){file.data, file.size}, false, NULL, WEBP_DEMUX_ABI_VERSION);
    if (!reader->chunks || !libwebp.WebPDemuxGetFrame(reader->chunks, 1, &reader->frame))
        return FAIL(error, "corrupt WebP: its chunks make no picture");
    if (reader->frame.num_frames > 1)
        warn(setup->warnings, WARNING_ANIMATED, ADVICE_NONE,
             "it is animated; only its first frame was converted");
    bool alpha =
        reader->frame.has_alpha || libwebp.WebPDemuxGetI(reader->chunks, WEBP_FF_FORMAT_FLAGS) & ALPHA_FLAG;
    Picture shape = picture_shape(libwebp.WebPDemuxGetI(reader->chunks, WEBP_FF_CANVAS_WIDTH),
                                  libwebp.WebPDemuxGetI(reader->chunks, WEBP_FF_CANVAS_HEIGHT),
                                  (PixelFormat){3 + alpha, 1});
    reader->base.shape = shape;
    reader->base.in_memory = true;
    // The lossless decoder keeps four bytes a pixel of its own.
    reader->base.held_bytes = picture_bytes(&shape) + 4 * (size_t)shape.width * shape.height;
    return take_chunk(reader, "ICCP", metadata_take_profile, error) &&
           take_chunk(reader, "XMP ", metadata_take_xmp, error) &&
           take_chunk(reader, "EXIF", metadata_take_exif, error);
}
#endif

const Codec webp_codec = {
    .name = "WebP",
    .sniff = sniff,
#ifdef CUGRAY_LACKS_WEBP
    .lacks = "libwebp-dev",
#else
    .open_reader = open_reader,
    .holds_file = true,
#endif
};
