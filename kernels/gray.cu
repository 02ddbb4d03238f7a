// Colour to gray. The grid is rounded up to whole blocks, so both kernels guard x and y.
#include "kernels.h"

static __device__ size_t thread_column() {
    return (size_t)blockIdx.x * blockDim.x + threadIdx.x;
}

static __device__ uint32_t thread_row() {
    return (blockIdx.z * gridDim.y + blockIdx.y) * blockDim.y + threadIdx.y;
}

// A block owns a tile of 16x16 pixels, and a thread one pixel.
template <uint32_t Channels, uint32_t SampleBytes>
static __global__ void gray_plain(Formula formula, Picture colour, Picture gray) {
    size_t x = thread_column();
    uint32_t y = thread_row();
    if (x < colour.width && y < colour.height)
        gray_pixel(&formula, PixelFormat{Channels, SampleBytes}, picture_row(&colour, y),
                   picture_row(&gray, y), x);
}

// Sixteen pixels are a whole number of 16-byte vectors in every format. With the loops unrolled, every index
// below is a constant, and the arrays live in registers.
template <uint32_t Channels, uint32_t SampleBytes>
static __device__ void convert_sixteen(const Formula &formula, const uint4 *colour, uint4 *gray) {
    constexpr uint32_t LOADS = Channels * SampleBytes, STORES = (Channels - 2) * SampleBytes;
    uint4 from[LOADS], to[STORES];
#pragma unroll
    for (uint32_t k = 0; k < LOADS; k++)
        from[k] = __ldg(colour + k);
#pragma unroll
    for (uint32_t x = 0; x < TUNED_PIXELS_PER_THREAD; x++)
        gray_pixel(&formula, PixelFormat{Channels, SampleBytes}, reinterpret_cast<const uint8_t *>(from),
                   reinterpret_cast<uint8_t *>(to), x);
#pragma unroll
    for (uint32_t k = 0; k < STORES; k++)
        gray[k] = to[k];
}

// A block owns a tile of 256x16 pixels, and a thread 16 pixels of one row, which it moves in 16-byte loads
// and stores. Those that cannot (at the end of a row, in unaligned rows, with linear light) go a pixel at a
// time.
template <uint32_t Channels, uint32_t SampleBytes>
static __global__ void gray_tuned(Formula formula, Picture colour, Picture gray, bool aligned) {
    size_t x = thread_column() * TUNED_PIXELS_PER_THREAD;
    uint32_t y = thread_row();
    if (x >= colour.width || y >= colour.height)
        return;
    const uint8_t *from = picture_row(&colour, y) + x * Channels * SampleBytes;
    uint8_t *to = picture_row(&gray, y) + x * (Channels - 2) * SampleBytes;
    uint32_t count = MIN(colour.width - (uint32_t)x, (uint32_t)TUNED_PIXELS_PER_THREAD);
    if (aligned && count == TUNED_PIXELS_PER_THREAD && !formula.linear.light) {
        convert_sixteen<Channels, SampleBytes>(formula, reinterpret_cast<const uint4 *>(from),
                                               reinterpret_cast<uint4 *>(to));
        return;
    }
    for (uint32_t k = 0; k < count; k++)
        gray_pixel(&formula, PixelFormat{Channels, SampleBytes}, from, to, k);
}

static bool rows_are_aligned(const Picture *picture) {
    return (reinterpret_cast<uintptr_t>(picture->data) | picture->stride) % ROW_ALIGNMENT == 0;
}

template <uint32_t Channels, uint32_t SampleBytes>
static cudaError_t launch_as(GrayLaunch launch, const Formula *formula, const Picture *colour,
                             const Picture *gray, cudaStream_t stream) {
    Grid cover = gray_grid(launch, colour->width, colour->height);
    dim3 grid(cover.x, cover.y, cover.z), block(launch.block_x, launch.block_y);
    bool aligned = rows_are_aligned(colour) && rows_are_aligned(gray);
    if (launch.kernel == KERNEL_TUNED)
        gray_tuned<Channels, SampleBytes><<<grid, block, 0, stream>>>(*formula, *colour, *gray, aligned);
    else
        gray_plain<Channels, SampleBytes><<<grid, block, 0, stream>>>(*formula, *colour, *gray);
    return cudaGetLastError();
}

cudaError_t launch_gray(GrayLaunch launch, const Formula *formula, const Picture *colour, const Picture *gray,
                        cudaStream_t stream) {
    switch (pixel_bytes(colour->format)) {
    case 3: return launch_as<3, 1>(launch, formula, colour, gray, stream);
    case 4: return launch_as<4, 1>(launch, formula, colour, gray, stream);
    case 6: return launch_as<3, 2>(launch, formula, colour, gray, stream);
    default: return launch_as<4, 2>(launch, formula, colour, gray, stream);
    }
}

cudaError_t gray_blocks_per_multiprocessor(GrayLaunch launch, int *blocks) {
    int threads = (int)(launch.block_x * launch.block_y);
    if (launch.kernel == KERNEL_TUNED)
        return cudaOccupancyMaxActiveBlocksPerMultiprocessor(blocks, gray_tuned<3, 1>, threads, 0);
    return cudaOccupancyMaxActiveBlocksPerMultiprocessor(blocks, gray_plain<3, 1>, threads, 0);
}
