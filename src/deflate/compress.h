// Deflates one block of filtered bytes on the CPU, by the rules of block_code.h.
#pragma once

#include "deflate/block_code.h"

// `out` needs stored_block_bytes(size) + BLOCK_SLACK_BYTES.
enum { BLOCK_SLACK_BYTES = 8 };

// `masks` is working space of mask_words(size). Returns the bytes written.
typedef size_t DeflateBlock(const uint8_t *block, uint32_t size, bool last, uint64_t *masks, uint8_t *out);
DeflateBlock deflate_block_portable, deflate_block_vector;
