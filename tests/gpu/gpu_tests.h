// What tests of the CUDA backend share. With EMULATED they run against tests/emulator.
#pragma once

#include "gpu/gpu.h"
#include "support/shell.h"

#include <stdio.h>

#ifdef EMULATED
#define CUGRAY "cugray-emulated"
#else
#define CUGRAY "cugray"
#endif

// Skips the test where there is no GPU, unless CUGRAY_REQUIRE_GPU is set. Each test is a process of its own,
// so CUDA never starts in the runner, from which it could not be inherited.
static inline void enter_sandbox_with_gpu(void) {
    int count;
    Error error;
    if (!gpu_count_devices(&count, &error)) {
        cr_assert(!getenv("CUGRAY_REQUIRE_GPU"), "CUGRAY_REQUIRE_GPU is set, but: %s", error.message);
        fputs("skipped: no usable GPU\n", stderr);
        cr_skip_test("%s", error.message);
    }
    enter_sandbox();
}

#define GPU_SUITE(name) TestSuite(name, .init = enter_sandbox_with_gpu, .fini = leave_sandbox, .timeout = 900)
