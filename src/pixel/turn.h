// EXIF orientations, 1 (upright) to 8.
#pragma once

#include "base/picture.h"

static inline bool turn_swaps_sides(int orientation) {
    return orientation >= 5;
}

// Fills `upright` with the rows from `first_row` on of `stored` as it should be shown. Gray formats only.
void turn_rows(const Picture *stored, int orientation, uint32_t first_row, const Picture *upright);
