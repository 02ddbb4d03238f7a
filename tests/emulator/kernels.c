#include "kernels.h"

#include "emulator.h"
#include "png_stages.h"

static bool miscomputes(void) {
    return emulator_setting("EMULATED_GPU_MISCOMPUTE", 0);
}

cudaError_t launch_gray(GrayLaunch launch, const Formula *formula, const Picture *colour, const Picture *gray,
                        cudaStream_t stream) {
    (void)launch, (void)stream;
    cudaError_t result = emulator_call();
    if (result != cudaSuccess)
        return result;
    for (uint32_t y = 0; y < colour->height; y++)
        for (size_t x = 0; x < colour->width; x++)
            gray_pixel(formula, colour->format, picture_row(colour, y), picture_row(gray, y), x);
    picture_row(gray, gray->height - 1)[0] ^= miscomputes();
    return cudaSuccess;
}

cudaError_t launch_vector_add(const float *a, const float *b, float *sum, size_t count, cudaStream_t stream) {
    (void)stream;
    cudaError_t result = emulator_call();
    for (size_t k = 0; result == cudaSuccess && k < count; k++)
        sum[k] = a[k] + b[k] + (float)(k == 0 && miscomputes());
    return result;
}

cudaError_t launch_png_stage(PngStage stage, const PngWave *wave, cudaStream_t stream) {
    (void)stream;
    cudaError_t result = emulator_call();
    if (result != cudaSuccess)
        return result;
    run_png_stage_on_host(stage, wave);
    for (uint32_t k = 0; stage == PNG_UNFILTER && k < wave->file_count; k++)
        wave->files[k].gray.data[0] ^= miscomputes();
    return cudaSuccess;
}
