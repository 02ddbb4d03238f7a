// Decodes the coefficients of a sequential scan's blocks.
#pragma once

#include "codec/jpeg/skim.h"

// An AC symbol, and the first bit of its value, which tells the sign.
typedef struct {
    uint8_t bits; // with all of the value's
    uint8_t
        advance;   // to the coefficient's place; or past any, for the block's end or a word not in the table
    uint16_t base; // the value less those bits as a number, in 16 bits
} AcStep;

typedef struct {
    AcStep of[1 << LOOKUP_BITS];
} AcSteps;

void ac_steps_build(const SymbolTable *table, AcSteps *steps);

// Reads the luma blocks with which a unit starts, into `units->down` rows that are `stride` blocks apart and
// all zeros. False at what skimming would refuse.
typedef bool DecodeLuma(Units *units, const AcSteps *steps, JBLOCK *blocks, size_t stride);
DecodeLuma decode_luma_portable, decode_luma_bmi2;
