// Works through many jobs on several threads, and on the GPU where that helps.
#pragma once

#include "schedule/gpu_share.h"

// Fails only if nothing could be started; each job's own result goes to `close`.
bool batch_run(const Batch *batch, BatchSummary *summary, Error *error);
