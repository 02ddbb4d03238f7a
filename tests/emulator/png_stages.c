#include "png_stages.h"

#include "png/checksum.h"
#include "png/code.h"
#include "png/deflate.h"
#include "png/filter.h"
#include "png/inflate.h"
#include "png/pack.h"
#include "png/unfilter.h"

// Shared memory starts as garbage on a GPU too.
#define RUN_BLOCK(run, Shared)                                                                               \
    {                                                                                                        \
        Shared shared;                                                                                       \
        memset(&shared, 0xA5, sizeof shared);                                                                \
        run(&shared, wave, block);                                                                           \
    }

static void run_block(PngStage stage, const PngWave *wave, uint32_t block) {
    switch (stage) {
    case PNG_INFLATE: RUN_BLOCK(run_inflate, InflateShared) break;
    case PNG_CHECKSUM: RUN_BLOCK(run_checksum, ChecksumShared) break;
    case PNG_UNFILTER: RUN_BLOCK(run_unfilter, UnfilterShared) break;
    case PNG_FILTER: RUN_BLOCK(run_filter, FilterShared) break;
    case PNG_CODE: RUN_BLOCK(run_code, CodeShared) break;
    case PNG_DEFLATE: RUN_BLOCK(run_deflate, DeflateShared) break;
    default: RUN_BLOCK(run_pack, PackShared)
    }
}

void run_png_stage_on_host(PngStage stage, const PngWave *wave) {
    for (uint32_t block = stage_blocks(stage, wave); block-- > 0;)
        run_block(stage, wave, block);
}
