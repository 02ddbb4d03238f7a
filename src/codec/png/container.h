// Makes chunks, and writes those around a PNG's picture data.
#pragma once

#include "base/buffer.h"
#include "base/picture.h"
#include "codec/metadata.h"
#include "codec/png/format.h"
#include "io/sink.h"

// Puts length, type and CRC around the `size` bytes at chunk + CHUNK_HEAD_BYTES. Returns the whole length.
size_t png_seal_chunk(uint8_t *chunk, const char *type, size_t size);
bool png_append_chunk(Buffer *file, const char *type, const void *body, size_t size, Error *error);

enum { PNG_BARE_HEAD_BYTES = 33 };

// The signature and IHDR: PNG_BARE_HEAD_BYTES.
bool png_append_header(Buffer *file, const PngInfo *info, Error *error);

// All that comes before the IDAT chunks of a gray picture, and all that comes after them.
bool png_write_head(Sink *sink, const Picture *shape, const Metadata *metadata, Error *error);
// `packed_bits` is as in WriterSetup.
bool png_write_packed_head(Sink *sink, const Picture *shape, uint32_t packed_bits, const Metadata *metadata,
                           Error *error);
bool png_write_tail(Sink *sink, Error *error);
