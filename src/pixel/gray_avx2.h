#pragma once

#include "pixel/formula.h"

// Converts the start of a row by the weights alone, and returns how many pixels that was. It touches
// nothing outside the row.
size_t gray_row_avx2(const Formula *formula, PixelFormat format, const uint8_t *colour, uint8_t *gray,
                     size_t width);
