// Both gray kernels at 8K with other block shapes than 16x16.
#include "gpu/rig.h"
#include "kernels.h"

#include <stdio.h>

static bool run_shape(const Bench *bench, Rig *rig, GrayLaunch launch, int most_threads, Error *error) {
    double ms;
    int blocks;
    if (!rig_time_gray(rig, launch, &ms, error) ||
        !CUDA_OK(gray_blocks_per_multiprocessor(launch, &blocks), error))
        return false;
    printf(
        bench->json
            ? "{\"kernel\":\"%s\",\"block_x\":%u,\"block_y\":%u,\"occupancy_percent\":%.0f,\"gbps\":%.0f}\n"
            : "%s  %4ux%-3u %8.0f%% %8.0f\n",
        launch.kernel == KERNEL_TUNED ? "tuned" : "plain", launch.block_x, launch.block_y,
        100.0 * blocks * launch.block_x * launch.block_y / most_threads,
        gigabytes_per_second(rig_traffic(rig), ms));
    return true;
}

bool bench_blocks(const Bench *bench, Error *error) {
    static const uint32_t shapes[][2] = {{8, 4},  {8, 8},   {16, 8},  {16, 16},
                                         {32, 8}, {32, 32}, {256, 1}, {4, 64}};
    struct cudaDeviceProp device;
    if (!gpu_wait(bench->gpu, error) || !CUDA_OK(cudaGetDeviceProperties(&device, 0), error))
        return false;
    if (!bench->json)
        puts("RGB to gray at 8K\nkernel  block   occupancy     GB/s");
    Rig rig;
    bool done = rig_open(&rig, bench_size(2), error);
    for (GrayKernel kernel = KERNEL_PLAIN; kernel <= KERNEL_TUNED; kernel++)
        for (size_t k = 0; done && k < COUNT_OF(shapes); k++)
            done = run_shape(bench, &rig, (GrayLaunch){kernel, shapes[k][0], shapes[k][1]},
                             device.maxThreadsPerMultiProcessor, error);
    rig_close(&rig);
    return done;
}
