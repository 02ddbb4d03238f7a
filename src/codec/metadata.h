// What is carried from an input to its output besides pixels.
#pragma once

#include "base/buffer.h"

typedef enum { UNIT_NONE, UNIT_INCH, UNIT_CENTIMETRE, UNIT_METRE } Unit;

// Pixels per unit; with UNIT_NONE, only their aspect ratio. Zeros when the input does not say.
typedef struct {
    uint32_t x, y;
    Unit unit;
} Resolution;

// All zeros is no metadata.
typedef struct {
    Resolution resolution;
    Buffer exif;     // a TIFF structure without a thumbnail, or empty
    int orientation; // 2 to 8, or 0 for upright
    uint32_t gamma;  // PNG's gAMA, or 0
    bool has_srgb;
    uint8_t srgb_intent;
} Metadata;

// Takes an input's EXIF block. A damaged one is no error: what can be trusted of it is kept.
bool metadata_take_exif(Metadata *metadata, Span block, Error *error);

// Records that the orientation has been applied to the pixels.
void metadata_turn_upright(Metadata *metadata);

// Drops everything but the orientation.
void metadata_strip(Metadata *metadata);

enum { BARE_EXIF_BYTES = 26 };

// The EXIF block to write in at most `limit` bytes: the input's, else one built in `bare` that holds only
// the orientation, else nothing.
Span metadata_exif(const Metadata *metadata, size_t limit, uint8_t bare[BARE_EXIF_BYTES]);

// The resolution per `unit`, rounded; zeros if it is unknown or a value would not lie in 1 to `limit`.
Resolution resolution_per(Resolution resolution, Unit unit, uint32_t limit);

void metadata_free(Metadata *metadata);
