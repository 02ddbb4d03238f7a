#pragma once

#include "pixel/formula.h"

// The tables for 8 or 16 bits. They are built on first use and last as long as the process.
LinearTables linear_tables(uint32_t sample_bytes);

static inline size_t linear_guess_count(const LinearTables *tables) {
    return ((size_t)1 << (LIGHT_BITS - tables->guess_shift)) + 1;
}
