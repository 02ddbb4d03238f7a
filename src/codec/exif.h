// Edits an untrusted EXIF block in place. Nothing moves, since maker notes hold offsets that we cannot find.
#pragma once

#include "base/buffer.h"

// 2 to 8, or 0 when the picture is upright or the tag is missing or invalid.
int exif_orientation(const Buffer *exif);

// Unlinks and erases the thumbnail, which is in colour. False if the block is too damaged to carry over.
bool exif_drop_thumbnail(Buffer *exif);

// Sets the orientation to 1. After a quarter turn, also swaps the resolutions and the dimensions.
void exif_turn_upright(Buffer *exif, bool quarter_turn);
