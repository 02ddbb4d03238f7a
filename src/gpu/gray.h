#pragma once

#include "geometry.h"
#include "gpu/state.h"

// gpu_gray with a choice of kernel.
bool gpu_gray_by(GrayKernel kernel, Gpu *gpu, const Formula *formula, const Picture *colour,
                 const Picture *gray, Timings *timings, Error *error);

// Gives `picture` rows in `buffer` that are aligned for the tuned kernel.
bool device_place(Picture *picture, DeviceBuffer *buffer, Error *error);
bool device_copy(const Picture *from, const Picture *to, enum cudaMemcpyKind direction, Error *error);
