// Judges from the headers of a few of a batch's files whether starting CUDA will repay itself.
#pragma once

#include "batch/run.h"

bool forecast_favours_gpu(Run *run);
