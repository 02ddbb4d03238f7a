// What happens to gray pixels whose alpha or depth the output does not keep.
#pragma once

#include "base/picture.h"

enum { NO_BACKGROUND = -1 };

// Copies `from` to `to`, which has no more channels or depth. Alpha that `to` lacks is flattened onto
// the 8-bit gray `background`, or ignored if that is NO_BACKGROUND.
void reduce_pixels(const Picture *from, const Picture *to, int background);
