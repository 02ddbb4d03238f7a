// HEIC and AVIF, by libheif, which is loaded on demand. The primary picture is decoded whole.
#include "codec/codec.h"
#include "codec/joined.h"
#include "codec/loader.h"
#include "pixel/reduce.h"

// Whether the first box of an ISO media file lists a brand that begins with `start`.
static bool has_brand(Span head, const char *start) {
    for (size_t at = 8; span_has(head, 4, "ftyp", 4) && at < MIN(load_be32(head.data), head.size); at += 4)
        if (span_has(head, at, start, strlen(start)))
            return true;
    return false;
}

static bool is_avif(Span head) {
    return has_brand(head, "avif") || has_brand(head, "avis");
}

// AVIF files also carry HEIF's general brands.
static bool is_heic(Span head) {
    return !is_avif(head) && (has_brand(head, "hei") || has_brand(head, "hev") || has_brand(head, "mif1"));
}

#ifndef CUGRAY_LACKS_HEIF
#include <libheif/heif.h>
#include <stdio.h>

#if LIBHEIF_NUMERIC_VERSION >= 0x010D0000
#define SINCE_1_13(X) X(heif_init) X(heif_decoding_options_alloc) X(heif_decoding_options_free)
#else
#define SINCE_1_13(X)
#endif

// clang-format off
#define LIBHEIF_FUNCTIONS(X) \
    X(heif_context_alloc) X(heif_context_free) X(heif_context_get_primary_image_handle) \
    X(heif_context_read_from_memory_without_copy) X(heif_decode_image) X(heif_have_decoder_for_format) \
    X(heif_image_get_bits_per_pixel_range) X(heif_image_get_height) X(heif_image_get_plane_readonly) \
    X(heif_image_get_width) X(heif_image_handle_get_height) \
    X(heif_image_handle_get_ispe_height) X(heif_image_handle_get_ispe_width) \
    X(heif_image_handle_get_list_of_metadata_block_IDs) X(heif_image_handle_get_luma_bits_per_pixel) \
    X(heif_image_handle_get_metadata) X(heif_image_handle_get_metadata_content_type) \
    X(heif_image_handle_get_metadata_size) X(heif_image_handle_get_metadata_type) \
    X(heif_image_handle_get_nclx_color_profile) X(heif_image_handle_get_raw_color_profile) \
    X(heif_image_handle_get_raw_color_profile_size) X(heif_image_handle_get_width) \
    X(heif_image_handle_has_alpha_channel) X(heif_image_handle_is_premultiplied_alpha) \
    X(heif_image_handle_release) X(heif_image_release) X(heif_nclx_color_profile_free) \
    X(heif_context_get_number_of_top_level_images) X(heif_image_handle_has_depth_image) SINCE_1_13(X)
// clang-format on

enum { MAX_METADATA_BLOCKS = 16 };

static struct { LIBHEIF_FUNCTIONS(FUNCTION_POINTER) } libheif;

typedef struct {
    Reader base;
    bool is_avif;
    struct heif_context *context; // it points into the source's view of the whole file
    struct heif_image_handle *primary;
    struct heif_image *image;
    Picture decoded;
    uint32_t top; // the largest value of a decoded sample
    bool premultiplied;
} HeifReader;

// libde265 and dav1d print what they dislike about a file, and libheif has no setting for that. glibc lets a
// program give `stderr` another stream; this one discards all. The stream that it was stays usable.
static void mute_stderr(void) {
#ifdef __GLIBC__
    FILE *muted = fopencookie(NULL, "w", (cookie_io_functions_t){0});
    stderr = muted ? muted : stderr;
#endif
}

static void set_up(void) {
    mute_stderr();
#if LIBHEIF_NUMERIC_VERSION >= 0x010D0000
    // This loads its decoders. One that is missing is noticed when a file needs it.
    libheif.heif_init(NULL);
#endif
}

static bool load_libheif(Error *error) {
#define SLOT(name) FUNCTION_SLOT(libheif, name)
    static const FunctionSlot slots[] = {LIBHEIF_FUNCTIONS(SLOT)};
    static Library library = {"libheif.so.1",  "libheif1", "HEIC or AVIF", slots,
                              COUNT_OF(slots), false,      set_up};
    return library_need(&library, error);
}

static bool check(const HeifReader *reader, struct heif_error result, Error *error) {
    if (result.code == heif_error_Ok)
        return true;
    const char *name = reader->is_avif ? "AVIF" : "HEIC";
    if (!libheif.heif_have_decoder_for_format(reader->is_avif ? heif_compression_AV1 : heif_compression_HEVC))
        return FAIL_REFUSED(error, ADVICE_NONE, "%s needs the package libheif-plugin-%s; install it", name,
                            reader->is_avif ? "dav1d" : "libde265");
    int length = (int)strcspn(result.message, "\n");
    if (result.code == heif_error_Unsupported_feature || result.code == heif_error_Unsupported_filetype)
        return FAIL_REFUSED(error, ADVICE_NONE,
                            "this kind of %s is not supported by this system's libheif (%.*s)", name, length,
                            result.message);
    if (result.code == heif_error_Memory_allocation_error)
        return FAIL(error, "out of memory, or over libheif's limits (%.*s)", length, result.message);
    return FAIL(error, "corrupt %s data (%.*s)", name, length, result.message);
}

// From version 1.21, libheif paints damaged tiles gray unless it is strict. Being so, it also refuses colour
// codes that it does not know, which are no damage.
static struct heif_error decode(HeifReader *reader, enum heif_chroma layout) {
#if LIBHEIF_NUMERIC_VERSION >= 0x010D0000
    struct heif_decoding_options *options = libheif.heif_decoding_options_alloc();
    options->strict_decoding = true;
    struct heif_error result =
        libheif.heif_decode_image(reader->primary, &reader->image, heif_colorspace_RGB, layout, options);
    libheif.heif_decoding_options_free(options);
    if (result.subcode != heif_suberror_Unknown_NCLX_color_primaries &&
        result.subcode != heif_suberror_Unknown_NCLX_transfer_characteristics &&
        result.subcode != heif_suberror_Unknown_NCLX_matrix_coefficients)
        return result;
#endif
    return libheif.heif_decode_image(reader->primary, &reader->image, heif_colorspace_RGB, layout, NULL);
}

static bool start(Reader *base, Error *error) {
    static const enum heif_chroma layouts[2][2] = {
        {heif_chroma_interleaved_RGB, heif_chroma_interleaved_RGBA},
        {heif_chroma_interleaved_RRGGBB_BE, heif_chroma_interleaved_RRGGBBAA_BE}};
    HeifReader *reader = (HeifReader *)base;
    PixelFormat format = base->shape.format;
    enum heif_chroma layout = layouts[format.sample_bytes - 1][has_alpha(format)];
    if (!check(reader, decode(reader, layout), error))
        return false;
    const struct heif_image *image = reader->image;
    int stride = 0, bits = libheif.heif_image_get_bits_per_pixel_range(image, heif_channel_interleaved);
    Picture *decoded = &reader->decoded;
    *decoded = base->shape;
    decoded->data =
        (uint8_t *)libheif.heif_image_get_plane_readonly(image, heif_channel_interleaved, &stride);
    decoded->stride = (size_t)stride;
    if (!decoded->data || bits < 1 || bits > 16 || decoded->stride < picture_row_bytes(decoded) ||
        libheif.heif_image_get_width(image, heif_channel_interleaved) != (int)decoded->width ||
        libheif.heif_image_get_height(image, heif_channel_interleaved) != (int)decoded->height)
        return FAIL(error, "corrupt %s data (the picture is not as its header says)",
                    reader->is_avif ? "AVIF" : "HEIC");
    reader->top = (1U << bits) - 1;
    return true;
}

// In place, since each band has rows of its own.
static bool expand(Reader *base, Band *band, Error *error) {
    (void)error;
    const HeifReader *reader = (HeifReader *)base;
    Picture rows = band->pixels = picture_rows(&reader->decoded, band->first_row, band->pixels.height);
    uint32_t top = reader->top;
    for (uint32_t y = 0; y < rows.height; y++) {
        uint8_t *row = picture_row(&rows, y);
        for (size_t at = 0; rows.format.sample_bytes == 2 && at < picture_row_bytes(&rows); at += 2)
            store_be16(row + at, (MIN(load_be16(row + at), top) * 65535 + top / 2) / top);
        if (reader->premultiplied)
            divide_out_alpha(row, rows.width, rows.format);
    }
    return true;
}

static void release(Reader *base) {
    HeifReader *reader = (HeifReader *)base;
    if (reader->image)
        libheif.heif_image_release(reader->image);
    if (reader->primary)
        libheif.heif_image_handle_release(reader->primary);
    if (reader->context)
        libheif.heif_context_free(reader->context);
}

// libheif fills in for what is missing of some files. Bytes after the last box are no damage.
static bool check_whole(Span file, Warnings *warnings, Error *error) {
    bool has_items = false;
    for (uint64_t at = 0, size; at + 8 <= file.size; at += size) {
        size = load_be32(file.data + at);
        if (size == 1)
            size = at + 16 <= file.size ? load_be64(file.data + at + 8) : UINT64_MAX;
        bool is_meta = span_has(file, at + 4, "meta", 4);
        has_items |= is_meta;
        if (size > file.size - at &&
            (at == 0 || is_meta || span_has(file, at + 4, "mdat", 4) || span_has(file, at + 4, "moov", 4)))
            return FAIL_CUT_SHORT(error);
        if (span_has(file, at + 4, "mpvd", 4))
            warn_of_extras(warnings, "its motion clip");
        if (size != 0 && (size < 8 || size > file.size - at))
            warn_of_trailer(file, at, warnings);
        if (size < 8 || size > file.size - at)
            break;
    }
    if (!has_items && (has_brand(file, "avis") || has_brand(file, "msf1")))
        return FAIL_REFUSED(error, ADVICE_NONE,
                            "an animated HEIC or AVIF without a still picture is not supported");
    return true;
}

static bool take_block(HeifReader *reader, heif_item_id id, Buffer *block, Error *error) {
    const struct heif_image_handle *primary = reader->primary;
    Metadata *metadata = &reader->base.metadata;
    size_t size = libheif.heif_image_handle_get_metadata_size(primary, id);
    if (!buffer_reserve(block, size, error))
        return false;
    if (size < 4 || libheif.heif_image_handle_get_metadata(primary, id, block->data).code != heif_error_Ok)
        return true;
    if (strcmp(libheif.heif_image_handle_get_metadata_content_type(primary, id), "application/rdf+xml") == 0)
        return metadata_take_xmp(metadata, (Span){block->data, size}, error);
    // EXIF starts with the distance to its TIFF header.
    size_t skipped = 4 + (size_t)load_be32(block->data);
    return strcmp(libheif.heif_image_handle_get_metadata_type(primary, id), "Exif") != 0 || skipped >= size ||
           metadata_take_exif(metadata, (Span){block->data + skipped, size - skipped}, error);
}

static bool take_colour_space(HeifReader *reader, Buffer *block, Error *error) {
    Metadata *metadata = &reader->base.metadata;
    struct heif_color_profile_nclx *numbers = NULL;
    if (libheif.heif_image_handle_get_nclx_color_profile(reader->primary, &numbers).code == heif_error_Ok &&
        numbers) {
        // RGB comes at full range, whatever YCbCr had.
        metadata->code_points = (CodePoints){true, (uint8_t)numbers->color_primaries,
                                             (uint8_t)numbers->transfer_characteristics, true};
        libheif.heif_nclx_color_profile_free(numbers);
    }
    size_t size = libheif.heif_image_handle_get_raw_color_profile_size(reader->primary);
    if (!buffer_reserve(block, size, error))
        return false;
    return size == 0 ||
           libheif.heif_image_handle_get_raw_color_profile(reader->primary, block->data).code !=
               heif_error_Ok ||
           metadata_take_profile(metadata, (Span){block->data, size}, error);
}

// libheif does not say whether it turns a picture, but its shape does.
static bool keeps_its_long_side(const HeifReader *reader) {
    const Picture *shape = &reader->base.shape;
    int width = libheif.heif_image_handle_get_ispe_width(reader->primary),
        height = libheif.heif_image_handle_get_ispe_height(reader->primary);
    return (width > height && shape->width > shape->height) ||
           (width < height && shape->width < shape->height);
}

static bool take_metadata(HeifReader *reader, Error *error) {
    heif_item_id ids[MAX_METADATA_BLOCKS];
    int count = libheif.heif_image_handle_get_list_of_metadata_block_IDs(reader->primary, NULL, ids,
                                                                         MAX_METADATA_BLOCKS);
    Buffer block = {0};
    bool taken = take_colour_space(reader, &block, error);
    for (int k = 0; taken && k < count; k++)
        taken = take_block(reader, ids[k], &block, error);
    buffer_free(&block);
    // libheif turns the picture as its boxes say, and EXIF should only repeat them.
    if (keeps_its_long_side(reader))
        reader->base.metadata.orientation = 0;
    metadata_turn_upright(&reader->base.metadata, &(Warnings){0});
    return taken;
}

static bool describe(HeifReader *reader, Error *error) {
    const struct heif_image_handle *primary = reader->primary;
    int width = libheif.heif_image_handle_get_width(primary),
        height = libheif.heif_image_handle_get_height(primary);
    if (width <= 0 || height <= 0)
        return FAIL(error, "corrupt %s: its size is %dx%d", reader->is_avif ? "AVIF" : "HEIC", width, height);
    if (libheif.heif_context_get_number_of_top_level_images(reader->context) > 1 ||
        libheif.heif_image_handle_has_depth_image(primary))
        warn_of_extras(reader->base.warnings, "its further pictures or its depth map");
    bool alpha = libheif.heif_image_handle_has_alpha_channel(primary);
    PixelFormat format = {3 + alpha, libheif.heif_image_handle_get_luma_bits_per_pixel(primary) > 8 ? 2 : 1};
    reader->premultiplied = alpha && libheif.heif_image_handle_is_premultiplied_alpha(primary);
    reader->base.shape = picture_shape((uint32_t)width, (uint32_t)height, format);
    reader->base.in_memory = true;
    // The decoder's planes, libheif's copy of them, and RGB.
    reader->base.held_bytes = 3 * picture_bytes(&reader->base.shape);
    return take_metadata(reader, error);
}

static bool open_reader(const ReaderSetup *setup, Reader **base, Error *error) {
    static const ReaderOps ops = {.start = start, .expand = expand, .release = release};
    HeifReader *reader = reader_new(sizeof *reader, &ops, setup, base);
    if (!reader)
        return FAIL_MEMORY(error);
    Span file;
    if (!source_view_all(setup->source, &file, error) || !check_whole(file, setup->warnings, error))
        return false;
    if (!load_libheif(error))
        return false;
    reader->is_avif = has_brand(file, "avi");
    if (has_brand(file, "avis") || has_brand(file, "msf1"))
        warn(setup->warnings, WARNING_ANIMATED, ADVICE_NONE,
             "it is animated; only its primary picture was converted");
    reader->context = libheif.heif_context_alloc();
    return check(reader,
                 libheif.heif_context_read_from_memory_without_copy(reader->context, file.data, file.size,
                                                                    NULL),
                 error) &&
           check(reader, libheif.heif_context_get_primary_image_handle(reader->context, &reader->primary),
                 error) &&
           describe(reader, error);
}

#define READING .open_reader = open_reader, .holds_file = true
#else
#define READING .lacks = "libheif-dev"
#endif

const Codec heic_codec = {.name = "HEIC", .sniff = is_heic, READING};
const Codec avif_codec = {.name = "AVIF", .sniff = is_avif, READING};
