// The fast lossless route for ordinary baseline files. It notes where each luma block's AC bits lie and
// copies them out in raster order. Only the DC differences, which depend on that order, are coded anew.
#pragma once

#include "codec/jpeg/library.h"

// `info` has read the header and no more, and is not changed.
bool luma_copy_applies(const struct jpeg_decompress_struct *info);

// Appends a whole JPEG to `file`. False at anything irregular, which need not be an error.
bool luma_copy(const struct jpeg_decompress_struct *info, const Metadata *metadata, Buffer *file);
