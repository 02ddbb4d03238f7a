#include "codec/jpeg/extent.h"

#include "codec/joined.h"
#include "codec/jpeg/segments.h"

// Room for what cameras append, so that a program which pipes us such a file is not cut off.
enum { MAX_PIPED_TRAILER_BYTES = 32 << 20 };

typedef struct {
    uint64_t end;
    uint64_t index_at; // of the MPF index, which is laid out like a TIFF file; 0 if there is none
    size_t index_bytes;
} Extent;

static bool measure(Source *source, Extent *extent, Error *error) {
    Segment segment = {0};
    bool has_scan = false;
    do {
        if (!jpeg_next_segment(source, &segment, error))
            return false;
        has_scan |= segment.marker == MARKER_SOS;
        if (segment.marker == MARKER_APP2 && !extent->index_at && span_has(segment.body, 0, "MPF", 4)) {
            extent->index_bytes = segment.body.size - 4;
            extent->index_at = segment.end - extent->index_bytes;
        }
    } while (!is_end(&segment) && !(has_scan && segment.marker == MARKER_SOI));
    if (segment.marker == END_OF_FILE)
        extent->end = source_known_size(source);
    else
        extent->end = segment.marker == MARKER_EOI ? segment.end : segment.at;
    return true;
}

// 0 outside the index.
static uint32_t number_at(Span index, size_t at, size_t bytes) {
    uint32_t value = 0;
    for (size_t k = 0; k < bytes && at + bytes <= index.size; k++)
        value = value << 8 | index.data[at + (index.data[0] == 'M' ? k : bytes - 1 - k)];
    return value;
}

// The size of the picture that the index lists at this offset from itself; 0 if it lists none there.
static size_t listed_bytes(Span index, uint64_t offset) {
    enum { FIELD_BYTES = 12, TAG_OF_LIST = 0xB002, ENTRY_BYTES = 16 };
    size_t directory = number_at(index, 4, 4), fields = number_at(index, directory, 2), field = directory + 2;
    for (; fields > 0 && number_at(index, field, 2) != TAG_OF_LIST; fields--)
        field += FIELD_BYTES;
    size_t list = number_at(index, field + 8, 4), list_bytes = fields ? number_at(index, field + 4, 4) : 0;
    for (size_t entry = list; entry < MIN(list + list_bytes, index.size); entry += ENTRY_BYTES)
        if (number_at(index, entry + 8, 4) == offset)
            return number_at(index, entry + 4, 4);
    return 0;
}

static bool has_unlisted_picture(Span all, const Extent *extent) {
    Span index = {all.data + extent->index_at, extent->index_bytes};
    for (size_t at = extent->end; find_joined_picture(all, &at);) {
        size_t listed = listed_bytes(index, at - extent->index_at);
        if (listed == 0)
            return true;
        at += listed;
    }
    return false;
}

bool jpeg_view_first(Source *source, Span *file, Warnings *warnings, Error *error) {
    Extent extent = {0};
    Span all;
    if ((source->seekable && !source_view_all(source, &all, error)) || !measure(source, &extent, error) ||
        !source_view_within(source, 0, extent.end + MAX_PIPED_TRAILER_BYTES, JOINED_PATIENCE_MS, &all, error))
        return false;
    *file = (Span){all.data, extent.end};
    if (has_unlisted_picture(all, &extent))
        return warn_of_joined_picture(warnings, error);
    warn_of_trailer(all, extent.end, warnings);
    return true;
}
