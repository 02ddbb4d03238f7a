// From a PNG's stored samples to whole channels: palettes, transparent keys, and depths below 8.
#pragma once

#include "codec/png/chunks.h"

bool png_needs_expanding(const PngInfo *info);

// `pixels` receives a row in the format of png_shape.
void png_expand_row(const PngInfo *info, const uint8_t *stored, uint8_t *pixels);
