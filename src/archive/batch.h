// A batch with archives in it. Their members are jobs like any other, for the same workers and GPU.
#pragma once

#include "schedule/batch.h"

// As batch_run, but the last `archives` items are archives. Their jobs are not run: each gives its source and
// sink to a Repack, and is closed with a report on the archive as a whole.
bool archive_batch_run(const Batch *batch, size_t archives, BatchSummary *summary, Error *error);
