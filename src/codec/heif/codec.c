#include "codec/heif/heif.h"

static bool is_avif(Span head) {
    return heif_has_brand(head, "avif") || heif_has_brand(head, "avis");
}

// AVIF files also carry HEIF's general brands.
static bool is_heic(Span head) {
    return !is_avif(head) &&
           (heif_has_brand(head, "hei") || heif_has_brand(head, "hev") || heif_has_brand(head, "mif1"));
}

#ifdef CUGRAY_LACKS_HEIF
#define READING .lacks = "libheif-dev"
#else
#define READING .open_reader = heif_reader_open, .holds_file = true
#endif

const Codec heic_codec = {.name = "HEIC", .sniff = is_heic, READING};
const Codec avif_codec = {.name = "AVIF", .sniff = is_avif, READING};
