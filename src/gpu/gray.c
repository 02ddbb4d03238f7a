// One picture through the gray kernel: allocate, upload, launch, download.
#include "gpu/gray.h"

#include "kernels.h"
#include "pixel/linear.h"

// A larger picture goes through in slabs of rows, so that a small GPU takes any size.
enum { SLAB_BYTES = 256 << 20 };

static size_t aligned_stride(const Picture *picture) {
    return round_up(picture_row_bytes(picture), ROW_ALIGNMENT);
}

bool device_place(Picture *picture, DeviceBuffer *buffer, Error *error) {
    picture->stride = aligned_stride(picture);
    if (!device_reserve(buffer, picture->stride * picture->height, error))
        return false;
    picture->data = buffer->data;
    return true;
}

bool device_copy(const Picture *from, const Picture *to, enum cudaMemcpyKind direction, Error *error) {
    size_t row_bytes = picture_row_bytes(from);
    if (from->height == 1 || (from->stride == row_bytes && to->stride == row_bytes))
        return CUDA_OK(cudaMemcpy(to->data, from->data, picture_bytes(from), direction), error);
    return CUDA_OK(
        cudaMemcpy2D(to->data, to->stride, from->data, from->stride, row_bytes, from->height, direction),
        error);
}

// Points the formula at copies of its tables on the device.
static bool upload_tables(Formula *formula, PixelFormat format, DeviceBuffer *buffer, Error *error) {
    LinearTables host = formula->linear;
    if (!host.light)
        return true;
    size_t values = sample_max(format) + 1, value_bytes = values * sizeof *host.light;
    size_t guess_bytes = linear_guess_count(&host) * sizeof *host.guess;
    if (!device_reserve(buffer, 2 * value_bytes + guess_bytes, error))
        return false;
    uint32_t *light = (uint32_t *)(void *)buffer->data, *limit = light + values;
    uint16_t *guess = (uint16_t *)(limit + values);
    formula->linear = (LinearTables){light, limit, guess, host.guess_shift};
    return CUDA_OK(cudaMemcpy(light, host.light, value_bytes, cudaMemcpyHostToDevice), error) &&
           CUDA_OK(cudaMemcpy(limit, host.limit, value_bytes, cudaMemcpyHostToDevice), error) &&
           CUDA_OK(cudaMemcpy(guess, host.guess, guess_bytes, cudaMemcpyHostToDevice), error);
}

static bool convert_slab(GrayLaunch launch, Gpu *gpu, const Formula *formula, Picture colour, Picture gray,
                         Timings *timings, Error *error) {
    double since = now_ms();
    Picture device_colour = colour, device_gray = gray;
    if (!device_place(&device_colour, &gpu->colour, error) || !device_place(&device_gray, &gpu->gray, error))
        return false;
    timings_lap(timings, STAGE_ALLOCATE, &since);

    if (!device_copy(&colour, &device_colour, cudaMemcpyHostToDevice, error))
        return false;
    timings_lap(timings, STAGE_UPLOAD, &since);

    // A launch returns at once; a fault inside the kernel shows only when we wait for it.
    if (!CUDA_OK(launch_gray(launch, formula, &device_colour, &device_gray, NULL), error) ||
        !CUDA_OK(cudaStreamSynchronize(NULL), error))
        return false;
    timings_lap(timings, STAGE_KERNEL, &since);

    if (!device_copy(&device_gray, &gray, cudaMemcpyDeviceToHost, error))
        return false;
    timings_lap(timings, STAGE_DOWNLOAD, &since);
    return true;
}

bool gpu_gray_by(GrayKernel kernel, Gpu *gpu, const Formula *formula, const Picture *colour,
                 const Picture *gray, Timings *timings, Error *error) {
    if (!gpu_wait(gpu, error))
        return false;
    uint32_t slab_rows = (uint32_t)MIN(MAX(SLAB_BYTES / aligned_stride(colour), 1), colour->height);
    Grid grid = gray_grid(gray_launch(kernel), colour->width, slab_rows);
    Formula on_device = *formula;
    pthread_mutex_lock(&gpu->gray_lock);
    bool done = upload_tables(&on_device, colour->format, &gpu->tables, error);
    for (uint32_t y = 0; done && y < colour->height; y += slab_rows) {
        uint32_t rows = MIN(slab_rows, colour->height - y);
        done = convert_slab(gray_launch(kernel), gpu, &on_device, picture_rows(colour, y, rows),
                            picture_rows(gray, y, rows), timings, error);
    }
    if (done) {
        memcpy(timings->grid, &grid, sizeof timings->grid);
    } else {
        device_free(&gpu->colour);
        device_free(&gpu->gray);
        device_free(&gpu->tables);
    }
    pthread_mutex_unlock(&gpu->gray_lock);
    return done;
}

bool gpu_gray(Gpu *gpu, const Formula *formula, const Picture *colour, const Picture *gray, Timings *timings,
              Error *error) {
    return gpu_gray_by(KERNEL_TUNED, gpu, formula, colour, gray, timings, error);
}
