#include "codec/tiff/tags.h"

enum { TIFF_NO_UNIT = 1, TIFF_INCH = 2, TIFF_CENTIMETRE = 3 };

// Whether a tag of a page tells about the picture, and not about how it is stored.
static bool is_descriptive(uint32_t tag) {
    static const uint16_t tags[] = {
        269,   270,   271,   272,   285,   297, // document, description, make, model, page name and number
        305,   306,   315,   316,               // software, date, artist, computer
        18246, 18249, 33432, 33723,             // rating (twice), copyright, IPTC
        33434, 33437, 34850, 34855, 36867, // exposure time, f-number, program, ISO speed, when it was taken
        40091, 40092, 40093, 40094, 40095, // Windows' title, comment, author, keywords and subject
    };
    for (size_t k = 0; k < COUNT_OF(tags); k++)
        if (tag == tags[k])
            return true;
    return tag >= 37377 &&
           tag <= 37386; // from shutter speed to focal length. TIFF/EP has a camera's tags here.
}

static void make_little_endian(const TiffEntry *entry, Buffer *values) {
    enum { TAG_USER_COMMENT = 37510 };
    bool is_rational = entry->type == TYPE_RATIONAL || entry->type == TYPE_SIGNED_RATIONAL;
    size_t unit = is_rational ? 4 : tiff_type_bytes(entry->type), start = 0;
    // A comment is typed as bytes, but UTF-16 in it has the file's order.
    if (entry->tag == TAG_USER_COMMENT && span_has(buffer_span(values), 0, "UNICODE\0", 8)) {
        unit = 2;
        start = 8;
    }
    for (uint8_t *value = values->data + start; value + unit <= values->data + values->size; value += unit)
        for (size_t k = 0; k < unit / 2; k++) {
            uint8_t byte = value[k];
            value[k] = value[unit - 1 - k];
            value[unit - 1 - k] = byte;
        }
}

// tifffile and OME put the number of channels into the description, and would misread a gray page by it.
static bool describes_layout(const TiffEntry *entry, Span values) {
    return entry->tag == TAG_DESCRIPTION &&
           (span_has(values, 0, "{\"shape\":", 9) || memmem(values.data, values.size, "<OME ", 5));
}

// `ledger` limits the bytes, since entries may share theirs.
static bool copy_entry(const TiffDirectory *from, const TiffEntry *entry, TiffFields *to, Metadata *ledger,
                       Error *error) {
    enum { TAG_IPTC = 33723 }; // bytes, though it is often typed as LONGs
    if (entry->size == 0 || entry->type > TYPE_DOUBLE || !metadata_admit(ledger, entry->size))
        return true;
    Buffer values = {0};
    bool copied = tiff_values(from, entry, &values, error);
    if (copied && from->file->big_endian && entry->tag != TAG_IPTC)
        make_little_endian(entry, &values);
    copied = copied && (describes_layout(entry, buffer_span(&values)) ||
                        tiff_add(to, entry->tag, entry->type, buffer_span(&values), error));
    buffer_free(&values);
    return copied;
}

// Copies the directory that `tag` points to, unless it is damaged. It calls itself once, for EXIF's.
// NOLINTNEXTLINE(misc-no-recursion)
static bool copy_directory(const TiffDirectory *from, uint32_t tag, TiffFields *to, Metadata *ledger,
                           Error *error) {
    uint64_t at = tiff_integer(from, tag, 0, 0);
    TiffDirectory child = {0};
    TiffFields fields = {.builder = to->builder};
    bool copied = true;
    if (at != 0 && tiff_directory_read(&child, from->file, at, &(Error){0})) {
        for (size_t k = 0; copied && k < child.count; k++) {
            TiffEntry entry = tiff_entry(&child, k);
            copied = entry.tag == TAG_INTEROPERABILITY || copy_entry(&child, &entry, &fields, ledger, error);
        }
        copied = copied &&
                 (tag != TAG_EXIF || copy_directory(&child, TAG_INTEROPERABILITY, &fields, ledger, error)) &&
                 tiff_add_directory(to, tag, &fields, error);
    }
    tiff_directory_free(&child);
    buffer_free(&fields.list);
    return copied;
}

static bool copy_descriptions(const TiffDirectory *from, TiffFields *to, Metadata *ledger, Error *error) {
    for (size_t k = 0; k < from->count; k++) {
        TiffEntry entry = tiff_entry(from, k);
        if (is_descriptive(entry.tag) && !copy_entry(from, &entry, to, ledger, error))
            return false;
    }
    return copy_directory(from, TAG_EXIF, to, ledger, error) &&
           copy_directory(from, TAG_GPS, to, ledger, error);
}

static bool add_orientation(TiffFields *fields, const Metadata *metadata, Error *error) {
    return !metadata->orientation ||
           tiff_add_integer(fields, TAG_ORIENTATION, (uint32_t)metadata->orientation, error);
}

static bool read_exif(const TiffDirectory *page, Metadata *metadata, Error *error) {
    Sink block = {0};
    TiffBuilder builder;
    TiffFields fields = {.builder = &builder};
    bool read =
        tiff_builder_open(&builder, &block, error) && copy_descriptions(page, &fields, metadata, error);
    if (read && fields.list.size > 0)
        read = add_orientation(&fields, metadata, error) && tiff_add_page(&fields, error) &&
               tiff_builder_finish(&builder, error) &&
               metadata_take_exif(metadata, buffer_span(&block.memory), error);
    buffer_free(&fields.list);
    tiff_builder_free(&builder);
    sink_close(&block);
    return read;
}

static bool read_bytes(const TiffDirectory *page, uint32_t tag, bool (*take)(Metadata *, Span, Error *),
                       Metadata *metadata, Error *error) {
    TiffEntry entry = tiff_find(page, tag);
    if (entry.size == 0)
        return true;
    if (entry.size > MAX_METADATA_BYTES) {
        metadata->over_limit = true;
        return true;
    }
    Buffer values = {0};
    bool read = tiff_values(page, &entry, &values, error) && take(metadata, buffer_span(&values), error);
    buffer_free(&values);
    return read;
}

static Resolution read_resolution(const TiffDirectory *page) {
    double x = tiff_number(page, TAG_X_RESOLUTION), y = tiff_number(page, TAG_Y_RESOLUTION);
    uint64_t stated = tiff_integer(page, TAG_RESOLUTION_UNIT, 0, TIFF_INCH);
    Unit unit = stated == TIFF_INCH ? UNIT_INCH : stated == TIFF_CENTIMETRE ? UNIT_CENTIMETRE : UNIT_NONE;
    // A microscope's scale is stated here too, so a fraction keeps as many digits as fit.
    uint32_t decimals = 0;
    for (; (x != (uint32_t)x || y != (uint32_t)y) && decimals < MAX_DECIMALS && 10 * MAX(x, y) < INT32_MAX;
         decimals++) {
        x *= 10;
        y *= 10;
    }
    if (MIN(x, y) < 0.5 || MAX(x, y) >= INT32_MAX)
        return (Resolution){0};
    return (Resolution){(uint32_t)(x + 0.5), (uint32_t)(y + 0.5), unit, decimals};
}

static bool has_place_on_map(const TiffDirectory *page) {
    enum { TAG_TIE_POINTS = 33922, TAG_TRANSFORMATION = 34264, TAG_GEO_KEYS = 34735, TAG_RPC = 50844 };
    return tiff_has(page, TAG_TIE_POINTS) || tiff_has(page, TAG_TRANSFORMATION) ||
           tiff_has(page, TAG_GEO_KEYS) || tiff_has(page, TAG_RPC);
}

bool tiff_read_metadata(const TiffDirectory *page, Metadata *metadata, Warnings *warnings, Error *error) {
    if (has_place_on_map(page))
        warn(warnings, WARNING_PLACE_ON_MAP, ADVICE_NONE,
             "it is a GeoTIFF, and the output has lost its place on the map (its georeferencing)");
    uint64_t orientation = tiff_integer(page, TAG_ORIENTATION, 0, 0);
    metadata->orientation = orientation >= 2 && orientation <= 8 ? (int)orientation : 0;
    metadata->resolution = read_resolution(page);
    return read_bytes(page, TAG_PROFILE, metadata_take_profile, metadata, error) &&
           read_bytes(page, TAG_XMP, metadata_take_xmp, metadata, error) && read_exif(page, metadata, error);
}

static bool add_resolution(TiffFields *page, Resolution resolution, Error *error) {
    if (resolution.x == 0 || resolution.y == 0)
        return true;
    // PNG states 300 dots an inch as 11811 a metre.
    Resolution per_inch = resolution_per(resolution, UNIT_INCH, UINT32_MAX);
    Resolution back = resolution_per(per_inch, UNIT_METRE, UINT32_MAX);
    if (resolution.unit == UNIT_METRE && back.x == resolution.x && back.y == resolution.y)
        resolution = per_inch;
    uint32_t divisor = resolution.unit == UNIT_METRE ? 100 : resolution_divisor(resolution);
    uint32_t x[] = {resolution.x, divisor}, y[] = {resolution.y, divisor};
    uint32_t unit = resolution.unit == UNIT_NONE   ? TIFF_NO_UNIT
                    : resolution.unit == UNIT_INCH ? TIFF_INCH
                                                   : TIFF_CENTIMETRE;
    return tiff_add(page, TAG_X_RESOLUTION, TYPE_RATIONAL, (Span){(const uint8_t *)x, sizeof x}, error) &&
           tiff_add(page, TAG_Y_RESOLUTION, TYPE_RATIONAL, (Span){(const uint8_t *)y, sizeof y}, error) &&
           tiff_add_integer(page, TAG_RESOLUTION_UNIT, unit, error);
}

static bool add_exif(TiffFields *page, Span block, Error *error) {
    Source source = source_of_memory(block);
    TiffFile file;
    TiffDirectory first = {0};
    Error damage;
    bool is_sound = tiff_file_open(&file, &source, &damage) &&
                    tiff_directory_read(&first, &file, file.first_directory, &damage);
    bool added = !is_sound || copy_descriptions(&first, page, &(Metadata){0}, error);
    tiff_directory_free(&first);
    return added;
}

bool tiff_add_metadata(TiffFields *page, const Metadata *metadata, Error *error) {
    return add_resolution(page, metadata->resolution, error) && add_orientation(page, metadata, error) &&
           tiff_add(page, TAG_PROFILE, TYPE_UNDEFINED, buffer_span(&metadata->profile), error) &&
           tiff_add(page, TAG_XMP, TYPE_BYTE, buffer_span(&metadata->xmp), error) &&
           add_exif(page, buffer_span(&metadata->exif), error);
}
