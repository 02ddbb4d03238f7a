// Every CUDA call goes through CUDA_OK, which is false after a failure and has then filled `error`.
#pragma once

#include "base/error.h"

#include <cuda_runtime_api.h>

#define CUDA_OK(call, error) cuda_succeeded(call, #call, __FILE__, __LINE__, error)

void cuda_describe_failure(cudaError_t result, const char *call, const char *file, int line, Error *error);

static inline bool cuda_succeeded(cudaError_t result, const char *call, const char *file, int line,
                                  Error *error) {
    if (result == cudaSuccess)
        return true;
    cuda_describe_failure(result, call, file, line, error);
    return false;
}

// For calls that give something back, when nothing could be done about a failure. It is cleared, so that it
// is not taken for the next launch's.
static inline void cuda_release(cudaError_t result) {
    if (result != cudaSuccess)
        (void)cudaGetLastError();
}
