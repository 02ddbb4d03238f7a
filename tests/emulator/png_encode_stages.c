#include "host_stages.h"
#include "png/encode_stages.h"
#include "png_stages.h"

static void run_block(PngEncodeStage stage, const PngEncodeWave *wave, uint32_t block) {
    switch (stage) {
    case PNG_FILTER: RUN_BLOCK(run_filter, FilterShared, wave, block); break;
    case PNG_CODE: RUN_BLOCK(run_code, CodeShared, wave, block); break;
    case PNG_DEFLATE: RUN_BLOCK(run_deflate, DeflateShared, wave, block); break;
    default: RUN_BLOCK(run_pack, PackShared, wave, block);
    }
}

void run_png_encode_stage_on_host(PngEncodeStage stage, const PngEncodeWave *wave) {
    for (uint32_t block = wave->strip_count; block-- > 0;)
        run_block(stage, wave, block);
}
