// Adler-32 arithmetic that lets parts of a stream be summed apart, for host and device alike.
#pragma once

#include "base/shared.h"

enum { ADLER_MODULUS = 65521, ADLER_OF_NOTHING = 1 };

// The sum of two parts in a row, the second of which has `second_size` bytes.
SHARED uint32_t adler_join(uint32_t first, uint32_t second, uint64_t second_size) {
    uint64_t carried = (first & 0xFFFF) + ADLER_MODULUS - 1;
    uint64_t low = carried + (second & 0xFFFF);
    uint64_t high = (first >> 16) + (second >> 16) + carried * (second_size % ADLER_MODULUS);
    return (uint32_t)(high % ADLER_MODULUS << 16 | low % ADLER_MODULUS);
}
