#pragma once

#include "base/shared.h"

enum { ZLIB_HEADER_BYTES = 2, ZLIB_TRAILER_BYTES = 4 };

// Deflate, a window of at most 32 KB, no preset dictionary, and valid check bits.
SHARED bool zlib_header_is_valid(uint32_t first, uint32_t second) {
    return (first & 15) == 8 && first >> 4 <= 7 && (second & 32) == 0 && (first << 8 | second) % 31 == 0;
}
