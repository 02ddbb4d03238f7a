// A growable run of bytes. All zeros is an empty buffer.
#pragma once

#include "base/error.h"
#include "base/shared.h"

typedef struct {
    uint8_t *data;
    size_t size;
    size_t capacity;
} Buffer;

// Makes room for `capacity` bytes in all, and keeps the contents.
bool buffer_reserve(Buffer *buffer, size_t capacity, Error *error);
bool buffer_append(Buffer *buffer, const void *bytes, size_t size, Error *error);
void buffer_free(Buffer *buffer);

static inline Span buffer_span(const Buffer *buffer) {
    return (Span){buffer->data, buffer->size};
}

// For new memory that is about to be filled. It does nothing for less than a few megabytes.
void ask_for_huge_pages(uint8_t *data, size_t size);
