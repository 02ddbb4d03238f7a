// Expected pictures whose input has gone.
#pragma once

#include "files/plan.h"

// For a finished plan that compares the folder `inputs`: calls `on_orphan` for each picture under the plan's
// folder that is no item's output.
bool find_orphans(const Plan *plan, const char *inputs, void (*on_orphan)(void *context, const char *path),
                  void *context, Error *error);
