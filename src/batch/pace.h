// How fast this machine's cores are just now. The same model of CPU varies by half with its neighbours' load.
#pragma once

#include "batch/run.h"
#include "gpu/engine.h"

// The time that one core of a 2 GHz Xeon needs to convert the file.
double pace_typical_ms(const PngRequest *request);

// Has every worker inflate a little of one of the plan's `items`, for some 3 ms. Returns how many times
// longer than on that Xeon it took, or 1 if none could be read.
double pace_measure(Run *run, const size_t *items, size_t count);
