#include "formats/files.h"

#include <gif_lib.h>
#include <libheif/heif.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>
#include <webp/encode.h>
#include <webp/mux.h>

static void require(bool succeeded) {
    if (!succeeded)
        abort();
}

static uint32_t depth_of(Image image) {
    return highest_bit(image.max) + 1;
}

static void put_sample(uint8_t *row, size_t index, uint32_t bits, uint16_t value) {
    if (bits == 16)
        memcpy(row + 2 * index, &value, 2);
    for (size_t k = 0, at = index * bits; bits < 16 && k < bits; k++, at++)
        row[at / 8] |= (uint8_t)((value >> (bits - 1 - k) & 1) << (7 - at % 8));
}

// One strip or tile, of one plane if the page is planar.
static Span pack_block(const TiffPage *page, uint32_t left, uint32_t top, uint32_t width, uint32_t height,
                       uint32_t plane) {
    Image image = page->image;
    uint32_t bits = depth_of(image), samples = page->planar ? 1 : image.channels;
    size_t stride = divide_up((size_t)width * samples * bits, 8);
    uint8_t *bytes = scratch(stride * height);
    for (uint32_t y = 0; y < MIN(height, image.height - top); y++)
        for (size_t k = 0; k < (size_t)MIN(width, image.width - left) * samples; k++)
            put_sample(bytes + y * stride, k, bits,
                       image_pixel(image, left + (uint32_t)(k / samples), top + y)[plane + k % samples]);
    return (Span){bytes, stride * height};
}

static void write_blocks(TIFF *tiff, const TiffPage *page) {
    Image image = page->image;
    uint32_t side = page->tile_side, rows = side ? side : page->strip_rows ? page->strip_rows : image.height;
    require(side ? TIFFSetField(tiff, TIFFTAG_TILEWIDTH, side) && TIFFSetField(tiff, TIFFTAG_TILELENGTH, side)
                 : TIFFSetField(tiff, TIFFTAG_ROWSPERSTRIP, rows));
    uint32_t width = side ? side : image.width, number = 0;
    for (uint32_t plane = 0; plane < (page->planar ? image.channels : 1); plane++)
        for (uint32_t y = 0; y < image.height; y += rows)
            for (uint32_t x = 0; x < image.width; x += width) {
                Span block = pack_block(page, x, y, width, side ? side : MIN(rows, image.height - y), plane);
                require((side ? TIFFWriteEncodedTile : TIFFWriteEncodedStrip)(
                            tiff, number++, (void *)block.data, (tmsize_t)block.size) > 0);
            }
}

static void set_descriptions(TIFF *tiff, const TiffPage *page) {
    if (page->orientation)
        TIFFSetField(tiff, TIFFTAG_ORIENTATION, page->orientation);
    if (page->subfile_type)
        TIFFSetField(tiff, TIFFTAG_SUBFILETYPE, page->subfile_type);
    if (page->dpi[0] > 0) {
        TIFFSetField(tiff, TIFFTAG_XRESOLUTION, page->dpi[0]);
        TIFFSetField(tiff, TIFFTAG_YRESOLUTION, page->dpi[1]);
    }
    if (page->artist)
        TIFFSetField(tiff, TIFFTAG_ARTIST, page->artist);
    if (page->profile.size)
        TIFFSetField(tiff, TIFFTAG_ICCPROFILE, (uint32_t)page->profile.size, page->profile.data);
    if (page->xmp.size)
        TIFFSetField(tiff, TIFFTAG_XMLPACKET, (uint32_t)page->xmp.size, page->xmp.data);
    if (page->private_tag) {
        if (!TIFFFindField(tiff, page->private_tag, TIFF_ANY))
            TIFFMergeFieldInfo(
                tiff, &(TIFFFieldInfo){page->private_tag, 4, 4, TIFF_BYTE, FIELD_CUSTOM, 1, 0, "private"}, 1);
        TIFFSetField(tiff, page->private_tag, "\1\4\0\0");
    }
}

static void write_page(TIFF *tiff, const TiffPage *page) {
    TIFFSetField(tiff, TIFFTAG_IMAGEWIDTH, page->image.width);
    TIFFSetField(tiff, TIFFTAG_IMAGELENGTH, page->image.height);
    TIFFSetField(tiff, TIFFTAG_BITSPERSAMPLE, depth_of(page->image));
    TIFFSetField(tiff, TIFFTAG_SAMPLESPERPIXEL, page->image.channels);
    TIFFSetField(tiff, TIFFTAG_PHOTOMETRIC, page->photometric);
    TIFFSetField(tiff, TIFFTAG_PLANARCONFIG, page->planar ? PLANARCONFIG_SEPARATE : PLANARCONFIG_CONTIG);
    TIFFSetField(tiff, TIFFTAG_COMPRESSION, page->compression ? page->compression : COMPRESSION_NONE);
    if (page->photometric == PHOTOMETRIC_YCBCR && page->compression == COMPRESSION_JPEG)
        TIFFSetField(tiff, TIFFTAG_JPEGCOLORMODE, JPEGCOLORMODE_RGB);
    else if (page->photometric == PHOTOMETRIC_YCBCR)
        TIFFSetField(tiff, TIFFTAG_YCBCRSUBSAMPLING, 1, 1);
    if (page->predictor)
        TIFFSetField(tiff, TIFFTAG_PREDICTOR, page->predictor);
    if (page->sample_format)
        TIFFSetField(tiff, TIFFTAG_SAMPLEFORMAT, page->sample_format);
    if (page->names_extra)
        TIFFSetField(tiff, TIFFTAG_EXTRASAMPLES, 1, &page->extra);
    size_t count = page->palette.width;
    uint16_t *map = scratch(3 * count * sizeof *map + 1);
    for (size_t k = 0; k < 3 * count; k++)
        map[k % 3 * count + k / 3] = page->palette.values[k];
    if (count)
        TIFFSetField(tiff, TIFFTAG_COLORMAP, map, map + count, map + 2 * count);
    set_descriptions(tiff, page);
    write_blocks(tiff, page);
    require(TIFFWriteDirectory(tiff));
}

static Span contents_of(int fd) {
    size_t size = (size_t)lseek(fd, 0, SEEK_END);
    uint8_t *bytes = scratch(size);
    require(pread(fd, bytes, size, 0) == (ssize_t)size);
    close(fd);
    return (Span){bytes, size};
}

Span tiff_make(const char *mode, const TiffPage *pages, size_t count) {
    int fd = memfd_create("tiff", 0);
    TIFFSetWarningHandler(NULL);
    TIFF *tiff = TIFFFdOpen(dup(fd), "", mode);
    for (size_t k = 0; k < count; k++)
        write_page(tiff, &pages[k]);
    TIFFClose(tiff);
    return contents_of(fd);
}

Image tiff_decode(TIFF *tiff) {
    uint32_t width = 0, height = 0;
    uint16_t bits = 0, samples = 0, photometric = 0;
    require(TIFFGetField(tiff, TIFFTAG_IMAGEWIDTH, &width) &&
            TIFFGetField(tiff, TIFFTAG_IMAGELENGTH, &height) &&
            TIFFGetField(tiff, TIFFTAG_BITSPERSAMPLE, &bits) &&
            TIFFGetField(tiff, TIFFTAG_SAMPLESPERPIXEL, &samples) &&
            TIFFGetField(tiff, TIFFTAG_PHOTOMETRIC, &photometric) && photometric <= PHOTOMETRIC_MINISBLACK);
    Image image = image_blank(width, height, samples, (1U << bits) - 1);
    uint8_t *row = scratch((size_t)TIFFScanlineSize(tiff));
    for (uint32_t y = 0; y < height; y++) {
        require(TIFFReadScanline(tiff, row, y, 0) > 0);
        for (size_t k = 0; k < (size_t)width * samples; k++) {
            uint32_t value = bits == 16  ? row[2 * k] | row[2 * k + 1] << 8
                             : bits == 8 ? row[k]
                                         : row[k / 8] >> (7 - k % 8) & 1;
            image_pixel(image, 0, y)[k] =
                (uint16_t)(photometric == PHOTOMETRIC_MINISWHITE ? image.max - value : value);
        }
    }
    return image;
}

static WebPData encode_webp(Image image, bool lossy) {
    WebPConfig config;
    WebPPicture picture;
    WebPMemoryWriter writer;
    WebPMemoryWriterInit(&writer);
    require(WebPConfigInit(&config) && WebPPictureInit(&picture));
    config.lossless = picture.use_argb = !lossy;
    config.exact = true;
    picture.width = (int)image.width;
    picture.height = (int)image.height;
    picture.writer = WebPMemoryWrite;
    picture.custom_ptr = &writer;
    require((image.channels == 4 ? WebPPictureImportRGBA : WebPPictureImportRGB)(
                &picture, image_bytes(image).data, (int)(image.width * image.channels)) &&
            WebPEncode(&config, &picture));
    Span file = span_join((Span){writer.mem, writer.size}, BYTES(""));
    WebPPictureFree(&picture);
    WebPMemoryWriterClear(&writer);
    return (WebPData){file.data, file.size};
}

static Span assemble_webp(WebPMux *mux) {
    WebPData assembled;
    require(WebPMuxAssemble(mux, &assembled) == WEBP_MUX_OK);
    Span file = span_join((Span){assembled.bytes, assembled.size}, BYTES(""));
    WebPDataClear(&assembled);
    WebPMuxDelete(mux);
    return file;
}

Span webp_make(Image image, bool lossy, Span exif, Span xmp) {
    WebPData still = encode_webp(image, lossy);
    WebPMux *mux = WebPMuxCreate(&still, false);
    if (exif.size)
        WebPMuxSetChunk(mux, "EXIF", &(WebPData){exif.data, exif.size}, false);
    if (xmp.size)
        WebPMuxSetChunk(mux, "XMP ", &(WebPData){xmp.data, xmp.size}, false);
    return assemble_webp(mux);
}

Span webp_animation(Image first) {
    WebPMux *mux = WebPMuxNew();
    WebPMuxFrameInfo frame = {
        .bitstream = encode_webp(first, false), .x_offset = 2, .y_offset = 4, .id = WEBP_CHUNK_ANMF};
    WebPMuxPushFrame(mux, &frame, false);
    frame.x_offset = 0;
    WebPMuxPushFrame(mux, &frame, false);
    WebPMuxSetAnimationParams(mux, &(WebPMuxAnimParams){0});
    WebPMuxSetCanvasSize(mux, (int)first.width + 6, (int)first.height + 6);
    return assemble_webp(mux);
}

Span gif_make(GifStyle style) {
    int fd = memfd_create("gif", 0), width = (int)style.indices.width, height = (int)style.indices.height;
    GifFileType *gif = EGifOpenFileHandle(dup(fd), NULL);
    ColorMapObject *palette = GifMakeMapObject(256, (const GifColorType *)image_bytes(style.palette).data);
    EGifSetGifVersion(gif, true);
    require(EGifPutScreenDesc(gif, width + 2 * style.margin, height + 2 * style.margin, 8, 1, palette));
    for (int frame = 0; frame < MAX(style.frames, 1); frame++) {
        uint8_t control[4] = {style.transparent >= 0, 0, 0, (uint8_t)style.transparent};
        uint8_t *rows = (uint8_t *)image_bytes(style.indices).data;
        require(EGifPutExtension(gif, GRAPHICS_EXT_FUNC_CODE, sizeof control, control) &&
                EGifPutImageDesc(gif, style.margin, style.margin, width, height, style.interlaced, NULL));
        for (int pass = 0; pass < (style.interlaced ? 4 : 1); pass++)
            for (int y = 0; y < height; y++)
                if (!style.interlaced || "03231323"[y % 8] == '0' + pass)
                    require(EGifPutLine(gif, rows + (size_t)y * (size_t)width, width));
    }
    GifFreeMapObject(palette);
    require(EGifCloseFile(gif, NULL));
    return contents_of(fd);
}

static uint8_t *put_le(uint8_t *at, size_t value, size_t bytes) {
    memcpy(at, &value, bytes);
    return at + bytes;
}

static void put_bmp_header(uint8_t *at, BmpStyle style, size_t depth) {
    Image image = style.image;
    size_t side_bytes = style.header_bytes == 12 ? 2 : 4;
    at = put_le(at, style.header_bytes, 4);
    at = put_le(at, image.width, side_bytes);
    at = put_le(at, style.top_down ? -image.height : image.height, side_bytes);
    at = put_le(at, 1 | depth << 16, 4);
    if (style.header_bytes == 12)
        return;
    put_le(at, image.channels == 4 ? 3 : 0, 4);
    put_le(at + 8, 2835 | (size_t)2835 << 32, 8);
    put_le(at + 16, style.palette.width, 4);
    for (size_t k = 0; image.channels == 4 && k < 4; k++)
        put_le(at + 24 + 4 * k, 0xFFU << (k == 3 ? 24 : 16 - 8 * k), 4);
}

Span bmp_make(BmpStyle style) {
    Image image = style.image;
    size_t bits = depth_of(image), stride = divide_up(image.width * image.channels * bits, 32) * 4;
    size_t entry_bytes = style.header_bytes == 12 ? 3 : 4, palette_at = 14 + style.header_bytes;
    size_t rows_at = palette_at + style.palette.width * entry_bytes + style.gap_bytes,
           size = rows_at + stride * image.height;
    uint8_t *file = scratch(size);
    put_le(put_le(file, 'B' | 'M' << 8, 2), size, 8);
    put_le(file + 10, rows_at, 4);
    put_bmp_header(file + 14, style, bits * image.channels);
    for (size_t k = 0; k < 3 * (size_t)style.palette.width; k++)
        file[palette_at + k / 3 * entry_bytes + 2 - k % 3] = (uint8_t)style.palette.values[k];
    for (uint32_t y = 0; y < image.height; y++)
        for (size_t k = 0; k < (size_t)image.width * image.channels; k++) {
            size_t channel = k % image.channels,
                   from = image.channels > 1 && channel < 3 ? k + 2 - 2 * channel : k;
            put_sample(file + rows_at + (style.top_down ? y : image.height - 1 - y) * stride, k,
                       (uint32_t)bits, image_pixel(image, 0, y)[from]);
        }
    return (Span){file, size};
}

// `channel` of the image, or the neutral value if that is negative.
static void add_heif_plane(struct heif_image *to, enum heif_channel plane, Image image, int channel) {
    uint32_t shift = channel < 0, width = (image.width + shift) >> shift,
             height = (image.height + shift) >> shift;
    size_t bytes = image.max > 255 ? 2 : 1;
    int stride;
    require(heif_image_add_plane(to, plane, (int)width, (int)height, (int)depth_of(image)).code ==
            heif_error_Ok);
    uint8_t *rows = heif_image_get_plane(to, plane, &stride);
    for (uint32_t y = 0; y < height; y++)
        for (uint32_t x = 0; x < width; x++)
            put_le(rows + y * (size_t)stride + x * bytes,
                   channel < 0 ? image.max / 2 + 1 : image_pixel(image, x, y)[channel], bytes);
}

static struct heif_error keep_heif(struct heif_context *context, const void *bytes, size_t size, void *file) {
    (void)context;
    *(Span *)file = span_join(*(Span *)file, (Span){bytes, size});
    return (struct heif_error){heif_error_Ok, heif_suberror_Unspecified, ""};
}

// LeakSanitizer calls this. The encoder leaks, and cugray never uses it.
const char *__lsan_default_suppressions(void);
const char *__lsan_default_suppressions(void) {
    return "leak:libx265";
}

bool heif_has_codecs(void) {
    return heif_have_encoder_for_format(heif_compression_AV1) &&
           heif_have_encoder_for_format(heif_compression_HEVC) &&
           heif_have_decoder_for_format(heif_compression_AV1) &&
           heif_have_decoder_for_format(heif_compression_HEVC);
}

Span heif_make(Image gray, bool avif, Span exif) {
    struct heif_context *context = heif_context_alloc();
    struct heif_encoder *encoder;
    struct heif_image *image;
    struct heif_image_handle *handle;
    require(heif_context_get_encoder_for_format(context, avif ? heif_compression_AV1 : heif_compression_HEVC,
                                                &encoder)
                .code == heif_error_Ok);
    heif_encoder_set_lossy_quality(encoder, 100);
    heif_encoder_set_lossless(encoder, true);
    heif_encoder_set_parameter(encoder, avif ? "speed" : "preset", avif ? "8" : "ultrafast");
    heif_encoder_set_parameter(encoder, "tune", "psnr"); // newer versions of aom are lossless only with this
    heif_image_create((int)gray.width, (int)gray.height, heif_colorspace_YCbCr, heif_chroma_420, &image);
    add_heif_plane(image, heif_channel_Y, gray, 0);
    add_heif_plane(image, heif_channel_Cb, gray, -1);
    add_heif_plane(image, heif_channel_Cr, gray, -1);
    if (gray.channels == 2)
        add_heif_plane(image, heif_channel_Alpha, gray, 1);
    struct heif_color_profile_nclx *full_range = heif_nclx_color_profile_alloc();
    full_range->full_range_flag = true;
    heif_image_set_nclx_color_profile(image, full_range);
    require(heif_context_encode_image(context, image, encoder, NULL, &handle).code == heif_error_Ok);
    if (exif.size)
        heif_context_add_exif_metadata(context, handle, exif.data, (int)exif.size);
    Span file = BYTES("");
    heif_context_write(context, &(struct heif_writer){1, keep_heif}, &file);
    heif_nclx_color_profile_free(full_range);
    heif_image_handle_release(handle);
    heif_image_release(image);
    heif_encoder_release(encoder);
    heif_context_free(context);
    return file;
}

static Span box(const char *type, Span body) {
    uint8_t size[4];
    store_be32(size, (uint32_t)body.size + 8);
    return span_join(span_join((Span){size, 4}, span_of_text(type)), body);
}

static Span box_in(Span file, const char *type) {
    const uint8_t *start = file.data + span_find(file, type) - 4;
    return (Span){start, load_be32(start)};
}

// Of 32 bits each.
static Span numbers(const uint32_t *values, size_t count) {
    uint8_t *bytes = scratch(4 * count);
    for (size_t k = 0; k < count; k++)
        store_be32(bytes + 4 * k, values[k]);
    return (Span){bytes, 4 * count};
}

#define NUMBERS(...) numbers((uint32_t[]){__VA_ARGS__}, sizeof(uint32_t[]){__VA_ARGS__} / sizeof(uint32_t))

static Span joined(const Span *parts) {
    Span all = BYTES("");
    for (; parts->data; parts++)
        all = span_join(all, *parts);
    return all;
}

#define JOINED(...) joined((Span[]){__VA_ARGS__, {0}})

// Item 1 is the grid, and 2 and 3 are its tiles. Numbers of 16 bits are written in pairs.
Span avif_of_two_tiles(Image tile, bool zeroes_second) {
    Span single = heif_make(tile, true, (Span){0}), type = box_in(single, "ftyp"),
         coded = box_in(single, "mdat");
    coded = (Span){coded.data + 8, coded.size - 8};
    Span grid = NUMBERS(1, 2 * tile.width << 16 | tile.height);
    Span data = JOINED(grid, coded, zeroes_second ? (Span){scratch(coded.size), coded.size} : coded);
    uint32_t at = (uint32_t)type.size + 8, size = (uint32_t)coded.size;
    Span places = JOINED(NUMBERS(0, 0x44000003), BYTES("\0\1\0\0\0\1"), NUMBERS(at, 8), BYTES("\0\2\0\0\0\1"),
                         NUMBERS(at + 8, size), BYTES("\0\3\0\0\0\1"), NUMBERS(at + 8 + size, size));
    Span items =
        JOINED(BYTES("\0\0\0\0\0\3"), box("infe", BYTES("\2\0\0\0\0\1\0\0grid\0")),
               box("infe", BYTES("\2\0\0\1\0\2\0\0av01\0")), box("infe", BYTES("\2\0\0\1\0\3\0\0av01\0")));
    Span properties = JOINED(box("ispe", NUMBERS(0, 2 * tile.width, tile.height)),
                             box("ispe", NUMBERS(0, tile.width, tile.height)), box_in(single, "av1C"));
    Span owners = JOINED(NUMBERS(0, 3), BYTES("\0\1\1\1\0\2\2\2\x83\0\3\2\2\x83"));
    Span meta =
        JOINED(NUMBERS(0), box_in(single, "hdlr"), box("pitm", BYTES("\0\0\0\0\0\1")), box("iloc", places),
               box("iinf", items), box("iref", JOINED(NUMBERS(0), box("dimg", NUMBERS(0x10002, 0x20003)))),
               box("iprp", JOINED(box("ipco", properties), box("ipma", owners))));
    return JOINED(type, box("mdat", data), box("meta", meta));
}
