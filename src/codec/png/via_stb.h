#pragma once

#include "base/error.h"
#include "codec/png/chunks.h"

// Checks the picture's data, and appends a PNG of only that to `file`.
bool png_rebuild(Source *source, const PngInfo *info, Buffer *file, Warnings *warnings, Error *error);
