// NVIDIA's own RGB-to-gray kernel, as a peer. It is loaded at run time, so the build does not need NPP.
#pragma once

#include "gpu/rig.h"

// Checks NPP's result and times it. `*ms` is 0 if NPP is not installed.
bool time_npp(const Rig *rig, double *ms, Error *error);
