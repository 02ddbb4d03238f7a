#pragma once

#include <stdbool.h>

// Whether the NVIDIA driver's library can be loaded. This takes no time to speak of, unlike any CUDA call.
bool gpu_driver_is_installed(void);
