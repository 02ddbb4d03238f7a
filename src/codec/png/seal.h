// Makes a PNG chunk of a body.
#pragma once

#include "base/buffer.h"
#include "codec/png/format.h"

// Puts length, type and CRC around the `size` bytes at chunk + CHUNK_HEAD_BYTES. Returns the whole length.
size_t png_seal_chunk(uint8_t *chunk, const char *type, size_t size);
bool png_append_chunk(Buffer *file, const char *type, const void *body, size_t size, Error *error);
