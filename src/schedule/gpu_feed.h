// Decides for each job whether the GPU or this worker gets it, and uploads it. It has no state of its own.
#pragma once

#include "schedule/gpu_delivery.h"

// False if the job is left to the caller. One that the GPU has taken is finished when it is delivered. While
// the worker waits for room, it delivers other files.
bool gpu_feed(GpuDelivery *delivery, int worker, Job *job);
