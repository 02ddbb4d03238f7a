#include "convert/tones.h"

#include "codec/exif.h"

enum { TRANSFER_LINEAR = 8, TRANSFER_PQ = 16, TRANSFER_HLG = 18 };

// Viewers ignore a profile for inks on a picture without any, and the other way round.
static bool is_usable(const Profile *profile, const Reader *frame) {
    ProfileKind kind = profile_kind(profile);
    return kind != PROFILE_DAMAGED && (kind == PROFILE_CMYK) == (frame->inks != INKS_NONE);
}

static bool apply_profile(Reader *frame, Profile *profile, Error *error) {
    if (!profile_to_srgb(profile, frame->shape.format.sample_bytes, &frame->to_srgb, error))
        return false;
    if (frame->to_srgb) {
        frame->keep_inks = frame->inks != INKS_NONE;
        frame->metadata.gamma = 0;
        frame->metadata.code_points = (CodePoints){0};
    }
    return true;
}

static bool is_like_srgb(uint32_t gamma) {
    return gamma >= 45000 && gamma <= 46000;
}

// In a PNG a profile overrules sRGB and gAMA, and may not stand beside the first. Without it they would
// count.
static bool carry_profile(Reader *frame, const Profile *profile, const Capacity *capacity, Error *error) {
    Metadata *metadata = &frame->metadata;
    ProfileKind kind = profile_kind(profile);
    Span gray = profile_for_gray(profile);
    if (kind == PROFILE_CMYK || kind == PROFILE_RGB_WITHOUT_CURVES)
        warn(frame->warnings, WARNING_PROFILE, ADVICE_TO_SRGB,
             "a gray picture cannot carry its %s, so the tones may be off",
             kind == PROFILE_CMYK ? "CMYK profile" : "RGB profile without tone curves");
    else if (gray.size > 0)
        metadata->has_srgb = false;
    else if (!is_like_srgb(metadata->gamma))
        metadata->gamma = 0;
    return !capacity->profile || buffer_append(&metadata->profile, gray.data, gray.size, error);
}

static bool fit_profile(Reader *frame, const Passage *passage, Profile **profile, Error *error) {
    Metadata *metadata = &frame->metadata;
    if (metadata->profile.size == 0)
        return true;
    bool is_read =
        profile_acquire(buffer_span(&metadata->profile), metadata->profile_deflated, profile, error);
    buffer_free(&metadata->profile);
    metadata->profile_deflated = false;
    if (!is_read && (!error->refused || passage->options->to_srgb))
        return false;
    if (!is_read) // the pixels do not need the library that is missing
        warn(frame->warnings, WARNING_PROFILE, ADVICE_NONE, "the tones may be off: %s", error->message);
    if (!is_read || !is_usable(*profile, frame))
        return true;
    if (passage->options->to_srgb)
        return apply_profile(frame, *profile, error);
    return carry_profile(frame, *profile, &passage->output->capacity, error);
}

static void fit_code_points(Reader *frame, const Passage *passage) {
    CodePoints *points = &frame->metadata.code_points;
    bool is_hdr = points->stated && (points->transfer == TRANSFER_PQ || points->transfer == TRANSFER_HLG);
    bool can_state = passage->output->capacity.code_points;
    if (is_hdr && !can_state)
        warn(frame->warnings, WARNING_HDR, ADVICE_NONE,
             "%s cannot state its HDR curve (%s), so the tones will be off; PNG can", passage->output->name,
             points->transfer == TRANSFER_PQ ? "PQ" : "HLG");
    if (can_state && passage->input == passage->output)
        return;
    // Other formats state code points for every picture, and their readers deliver the full range.
    points->stated &= can_state && (is_hdr || points->transfer == TRANSFER_LINEAR);
    points->full_range = true;
}

static bool fit_captions(Reader *frame, const Passage *passage, Error *error) {
    Metadata *metadata = &frame->metadata;
    const Capacity *capacity = &passage->output->capacity;
    if (passage->input != passage->output) {
        if (capacity->max_xmp_bytes && passage->input->export_metadata &&
            !passage->input->export_metadata(metadata, frame->warnings, error))
            return false;
        buffer_free(&metadata->jpeg_segments);
        buffer_free(&metadata->png_chunks);
        buffer_free(&metadata->png_orientation_chunks);
    }
    bool xmp_fits = metadata->xmp.size <= capacity->max_xmp_bytes;
    const char *dropped = capacity->max_xmp_bytes && !xmp_fits ? "XMP" : NULL;
    if (passage->input != passage->output && capacity->max_exif_bytes &&
        metadata->exif.size > capacity->max_exif_bytes) {
        dropped = dropped ? "EXIF and XMP" : "EXIF";
        buffer_free(&metadata->exif); // the writer keeps the orientation
    }
    if (dropped)
        warn(frame->warnings, WARNING_METADATA_DROPPED, ADVICE_NONE,
             "dropped its %s metadata: too large for %s", dropped, passage->output->name);
    bool is_over = xmp_fits && *passage->xmp_bytes + metadata->xmp.size > MAX_METADATA_BYTES;
    metadata->over_limit |= is_over;
    if (!xmp_fits || is_over)
        buffer_free(&metadata->xmp);
    *passage->xmp_bytes += metadata->xmp.size;
    if (metadata->over_limit && capacity->max_xmp_bytes)
        warn(frame->warnings, WARNING_METADATA_LIMIT, ADVICE_NONE,
             "dropped some of its metadata: too large, at over %d MB in all", MAX_METADATA_BYTES >> 20);
    return true;
}

static void fit_resolution(Metadata *metadata) {
    if (metadata->resolution.unit != UNIT_NONE && metadata->resolution.x && metadata->resolution.y)
        return;
    Resolution stated = exif_resolution(&metadata->exif);
    if (stated.x)
        metadata->resolution = stated;
}

bool fit_metadata(Reader *frame, const Passage *passage, Profile **profile, Error *error) {
    frame->to_srgb = NULL;
    frame->keep_inks = false;
    if (!fit_profile(frame, passage, profile, error))
        return false;
    fit_code_points(frame, passage);
    if (passage->options->strip) {
        metadata_strip(&frame->metadata);
        return true;
    }
    fit_resolution(&frame->metadata);
    return fit_captions(frame, passage, error);
}

bool apply_profile_if_asked(const Reader *frame, Picture *picture, Buffer *storage, Timings *timings,
                            Error *error) {
    if (!frame->to_srgb)
        return true;
    double since = now_ms();
    Picture stored = *picture;
    Buffer recent_colours = {0};
    bool applied =
        picture_place(picture, storage, error) &&
        to_srgb_rows(frame->to_srgb, &frame->shape, frame->inks, &stored, picture, &recent_colours, error);
    buffer_free(&recent_colours);
    timings_lap(timings, STAGE_PROFILE, &since);
    return applied;
}
