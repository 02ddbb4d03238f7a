// Formats that cugray knows only well enough to refuse them by name.
#include "codec/heif/heif.h"

static bool is_jpeg_xl(Span head) {
    return span_has(head, 4, "JXL ", 4) || span_has(head, 0, "\xFF\x0A", 2);
}

// Those that their first bytes give away. The TIFF reader finds the others.
static bool is_camera_raw(Span head) {
    bool is_tiff = span_has(head, 0, "II*\0", 4) || span_has(head, 0, "MM\0*", 4);
    bool canon = (is_tiff && span_has(head, 8, "CR\2", 3)) || heif_has_brand(head, "crx ") ||
                 span_has(head, 6, "HEAPCCDR", 8);
    bool phase_one = is_tiff && (span_has(head, 8, "IIII", 4) || span_has(head, 8, "MMMM", 4)) &&
                     (span_has(head, 13, "waR", 3) || span_has(head, 12, "Raw", 3));
    bool olympus = span_has(head, 0, "IIRO\10\0", 6) || span_has(head, 0, "IIRS\10\0", 6) ||
                   span_has(head, 0, "MMOR\0\0", 6);
    bool panasonic = span_has(head, 0, "IIU\0", 4), minolta = span_has(head, 0, "\0MRM", 4);
    bool sigma = span_has(head, 0, "FOVb", 4), fujifilm = span_has(head, 0, "FUJIFILMCCD-RAW", 15);
    return canon || phase_one || olympus || panasonic || minolta || sigma || fujifilm;
}

const Codec jpeg_xl_codec = {.name = "JPEG XL", .sniff = is_jpeg_xl};
const Codec camera_raw_codec = {.name = "camera raw", .sniff = is_camera_raw};
