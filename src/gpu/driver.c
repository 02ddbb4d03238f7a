#include "gpu/driver.h"

#include <dlfcn.h>

bool gpu_driver_is_installed(void) {
    // The handle stays open: the runtime is about to load the same library.
    return dlopen("libcuda.so.1", RTLD_LAZY);
}
