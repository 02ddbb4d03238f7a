// stb_image takes a cut-off file for a whole one, and stops in silence at bytes that it does not expect. So
// libjpeg checks the file first, and stb gets a copy without such bytes.
#include "codec/jpeg/via_stb.h"

#include "codec/jpeg/gaps.h"
#include "codec/jpeg/jpeg.h"

// stb trusts the components' names over JFIF, and takes four components that no Adobe marker explains for
// YCbCr and a spare one.
static J_COLOR_SPACE colour_space_for_stb(const JpegDecoder *decoder) {
    enum { ADOBE_TRANSFORM_AT = 11, AS_STORED = 0, YCCK = 2 };
    int transform = -1;
    bool has_jfif = false;
    for (Segment segment = {.marker = MARKER_SOI}; !is_end(&segment);) {
        segment = jpeg_segment_after(decoder->file, segment);
        has_jfif |= segment.marker == MARKER_APP0 && span_has(segment.body, 0, "JFIF", 5);
        if (segment.marker == MARKER_APP14 && span_has(segment.body, 0, "Adobe", 6) &&
            segment.body.size > ADOBE_TRANSFORM_AT)
            transform = segment.body.data[ADOBE_TRANSFORM_AT];
    }
    const jpeg_component_info *components = decoder->info.comp_info;
    if (decoder->info.num_components == 1)
        return JCS_GRAYSCALE;
    if (decoder->info.num_components == 4 && (transform == AS_STORED || transform == YCCK))
        return transform == YCCK ? JCS_YCCK : JCS_CMYK;
    if (decoder->info.num_components == 4)
        return JCS_UNKNOWN;
    bool is_named_rgb = components[0].component_id == 'R' && components[1].component_id == 'G' &&
                        components[2].component_id == 'B';
    return is_named_rgb || (transform == AS_STORED && !has_jfif) ? JCS_RGB : JCS_YCbCr;
}

// At an eighth of the size libjpeg reads every bit, and does little else.
static bool check_for_damage(JpegDecoder *decoder, Warnings *warnings, Error *error) {
    uint8_t unused[(JPEG_MAX_SIDE / DCTSIZE + 1) * 4];
    decoder->info.scale_denom = DCTSIZE;
    return jpeg_decoder_start(decoder, error) &&
           jpeg_decoder_read(decoder, unused, 0, decoder->info.output_height, error) &&
           jpeg_decoder_finish(decoder, warnings, error);
}

static bool copy_tidily(Span file, const Buffer *gaps, Buffer *tidy, Error *error) {
    size_t next_gap = 0;
    for (Segment kept = {.marker = MARKER_SOI, .end = 2}, next; !is_end(&kept); kept = next) {
        next = jpeg_segment_after(file, kept);
        size_t at = kept.at, end = kept.marker == MARKER_SOS ? next.at : kept.end;
        for (; next_gap < gaps_count(gaps) && gaps_at(gaps, next_gap).at < end; next_gap++) {
            Gap gap = gaps_at(gaps, next_gap);
            if (!buffer_append(tidy, file.data + at, gap.at - at, error))
                return false;
            at = gap.end;
        }
        if (!buffer_append(tidy, file.data + at, end - at, error))
            return false;
    }
    return buffer_append(tidy, (uint8_t[]){0xFF, MARKER_EOI}, 2, error);
}

bool jpeg_tidy_for_stb(JpegDecoder *decoder, Buffer *tidy, Warnings *warnings, Error *error) {
    if (decoder->info.arith_code)
        return FAIL_REFUSED(error, ADVICE_DEFAULT_CODEC, "stb_image cannot read arithmetic-coded JPEG");
    if (colour_space_for_stb(decoder) != decoder->info.jpeg_color_space)
        return FAIL_REFUSED(error, ADVICE_DEFAULT_CODEC, "stb_image would mistake this JPEG's colour space");
    return check_for_damage(decoder, warnings, error) &&
           copy_tidily(decoder->file, &decoder->gaps, tidy, error);
}
