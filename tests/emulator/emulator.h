// A stand-in for the CUDA runtime and the kernels, so that the host code that drives a GPU, and the PNG
// stages themselves, run under test on a machine without one. Work is done at once, on the calling thread.
//
// Programs linked with it take these settings from the environment:
//   EMULATED_GPU_FAIL_AT=N      the Nth CUDA call or launch fails
//   EMULATED_GPU_STICKY=1       and so does every later one, as after a fault in a kernel
//   EMULATED_GPU_ERROR=CODE     with this cudaError_t (default 719, a failed launch)
//   EMULATED_GPU_DRIVER=V       the driver's version; 0 for none
//   EMULATED_GPU_NEVER_STARTS=1 the first call does not return
//   EMULATED_GPU_MEMORY=BYTES   device memory (default 2 GB)
//   EMULATED_GPU_MISCOMPUTE=1   kernels get one value wrong
#pragma once

#include <cuda_runtime_api.h>
#include <stdbool.h>

// Counts a call, and says how it ends.
cudaError_t emulator_call(void);

// Restarts the count, and makes the call with this number fail; 0 for none.
void emulator_fail_at(long call);
long emulator_calls(void);

// While the GPU is held, every query finds its work still running.
void emulator_hold(bool held);

// Memory blocks, streams and events that have not been given back.
long emulator_resources(void);

long emulator_setting(const char *name, long fallback);
