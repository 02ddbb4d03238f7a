#pragma once

#include "convert/convert.h"

// Fails with STATUS_DIFFERENT unless two gray pictures agree within the task's tolerance. Writes the
// options' `diff` picture if they have the same size and depth.
bool check_difference(const Picture *got, const Picture *want, const Task *task, Error *error);
