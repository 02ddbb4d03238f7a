// Where a file's buffers lie in device memory.
#pragma once

#include "gpu/engine.h"
#include "png/job.h"

// The device memory that the file needs, or 0 if it is beyond the kernels' limits.
size_t png_device_bytes(const PngRequest *request);

// Lays the file out at `memory`, which is aligned as cudaMalloc's is. Its strips follow the `*wave_strips`
// that its wave has so far, and are added to them.
PngFile png_lay_out(const PngRequest *request, uint8_t *memory, uint32_t *wave_strips);
