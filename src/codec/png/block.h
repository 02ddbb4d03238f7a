// Deflates one block of filtered bytes on the CPU, by strip_rules.h and strip_code.h.
#pragma once

#include "base/shared.h"

// `out` needs stored_block_bytes(size) + BLOCK_SLACK_BYTES.
enum { BLOCK_SLACK_BYTES = 8 };

// `masks` is working space of mask_words(size). Returns the bytes written.
size_t deflate_block(const uint8_t *block, uint32_t size, bool last, uint64_t *masks, uint8_t *out);
