#include "base/buffer.h"

#include <stdlib.h>

bool buffer_reserve(Buffer *buffer, size_t capacity, Error *error) {
    if (buffer->data && capacity <= buffer->capacity)
        return true;
    size_t grown = buffer->capacity + buffer->capacity / 2;
    capacity = MAX(capacity, MAX(grown, 64));
    uint8_t *data = realloc(buffer->data, capacity);
    if (!data)
        return FAIL_MEMORY(error);
    buffer->data = data;
    buffer->capacity = capacity;
    return true;
}

bool buffer_append(Buffer *buffer, const void *bytes, size_t size, Error *error) {
    if (size == 0)
        return true;
    if (!buffer_reserve(buffer, buffer->size + size, error))
        return false;
    memcpy(buffer->data + buffer->size, bytes, size);
    buffer->size += size;
    return true;
}

void buffer_free(Buffer *buffer) {
    free(buffer->data);
    *buffer = (Buffer){0};
}
