// The resident PNG route's kernels. Each is a team (see team.h) that runs one stage on one file or strip.
#include "kernels.h"
#include "png/checksum.h"
#include "png/code.h"
#include "png/deflate.h"
#include "png/filter.h"
#include "png/inflate.h"
#include "png/pack.h"
#include "png/unfilter.h"

// Shared memory lets four inflating blocks onto a multiprocessor; registers must not allow fewer.
#define STAGE_KERNEL(name, Shared)                                                                           \
    static __global__ __launch_bounds__(TEAM, 4) void png_##name(PngWave wave) {                             \
        __shared__ Shared shared;                                                                            \
        run_##name(&shared, &wave, blockIdx.x);                                                              \
    }

STAGE_KERNEL(inflate, InflateShared)
STAGE_KERNEL(checksum, ChecksumShared)
STAGE_KERNEL(unfilter, UnfilterShared)
STAGE_KERNEL(filter, FilterShared)
STAGE_KERNEL(code, CodeShared)
STAGE_KERNEL(deflate, DeflateShared)
STAGE_KERNEL(pack, PackShared)

cudaError_t launch_png_stage(PngStage stage, const PngWave *wave, cudaStream_t stream) {
    static void (*const kernels[PNG_STAGE_COUNT])(PngWave) = {
        png_inflate, png_checksum, png_unfilter, png_filter, png_code, png_deflate, png_pack};
    kernels[stage]<<<stage_blocks(stage, wave), TEAM, 0, stream>>>(*wave);
    return cudaGetLastError();
}
