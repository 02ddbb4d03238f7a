// Seeded noise for self-tests and benchmarks (SplitMix64).
#pragma once

#include "base/shared.h"

static inline uint64_t random_next(uint64_t *seed) {
    uint64_t value = *seed += 0x9E3779B97F4A7C15;
    value = (value ^ value >> 30) * 0xBF58476D1CE4E5B9;
    value = (value ^ value >> 27) * 0x94D049BB133111EB;
    return value ^ value >> 31;
}

static inline void random_fill(uint64_t *seed, uint8_t *bytes, size_t size) {
    for (size_t at = 0; at < size; at += sizeof(uint64_t)) {
        uint64_t value = random_next(seed);
        memcpy(bytes + at, &value, MIN(size - at, sizeof value));
    }
}
