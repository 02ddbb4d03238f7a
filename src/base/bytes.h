// Integers in a given byte order, at any alignment.
#pragma once

#include "base/shared.h"

#include <string.h>

typedef struct {
    const uint8_t *data;
    size_t size;
} Span;

SHARED uint32_t load_be16(const uint8_t *at) {
    return (uint32_t)at[0] << 8 | at[1];
}

SHARED uint32_t load_be32(const uint8_t *at) {
    return load_be16(at) << 16 | load_be16(at + 2);
}

SHARED void store_be16(uint8_t *at, uint32_t value) {
    at[0] = (uint8_t)(value >> 8);
    at[1] = (uint8_t)value;
}

SHARED void store_be32(uint8_t *at, uint32_t value) {
    store_be16(at, value >> 16);
    store_be16(at + 2, value);
}

#if __BYTE_ORDER__ != __ORDER_LITTLE_ENDIAN__
#error "cugray needs a little-endian processor, as CUDA does"
#endif

static inline uint64_t load_le64(const uint8_t *at) {
    uint64_t value;
    memcpy(&value, at, sizeof value);
    return value;
}

static inline void store_le64(uint8_t *at, uint64_t value) {
    memcpy(at, &value, sizeof value);
}

static inline uint64_t load_be64(const uint8_t *at) {
    return __builtin_bswap64(load_le64(at));
}

static inline void store_be64(uint8_t *at, uint64_t value) {
    store_le64(at, __builtin_bswap64(value));
}

static inline bool span_has(Span span, size_t at, const char *bytes, size_t size) {
    return span.size >= at + size && memcmp(span.data + at, bytes, size) == 0;
}
