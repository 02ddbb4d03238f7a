// The one table of the loops that have a form for each level of processor. All forms give the same results.
// tests/unit/simd.c checks that, and needs a trial for each entry. The loops themselves never use the table.
#pragma once

#include "base/cpu.h"
#include "codec/jpeg/decode.h"
#include "codec/jpeg/put.h"
#include "codec/jpeg/scan.h"
#include "codec/jpeg/skim.h"
#include "codec/png/filter.h"
#include "deflate/compress.h"
#include "deflate/inflater.h"
#include "pixel/gray.h"

typedef struct {
    ConvertToGray *gray;
    InflateLoops inflate;
    DeflateBlock *deflate_block;
    UnfilterRows *unfilter_rows;
    FilterRow *filter_row;
    ResidualCost *residual_cost;
    SkimBlocks *skim_blocks;
    DecodeLuma *decode_luma;
    InverseDct *inverse_dct;
    ReadAcScan *read_ac_scan;
    CopyBlocks *copy_blocks;
    TallyBlocks *tally_blocks;
    EncodeBlocks *encode_blocks;
} Simd;

// For this processor. Any thread may call it.
const Simd *simd(void);

// For tests. The level is at most cpu_simd_level().
Simd simd_at(SimdLevel level);
