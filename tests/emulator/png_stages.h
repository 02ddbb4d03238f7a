// The resident PNG stages, compiled as plain C. This needs no CUDA toolkit.
#pragma once

#include "png/job.h"

void run_png_stage_on_host(PngStage stage, const PngWave *wave);
