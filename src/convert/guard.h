#pragma once

#include "convert/convert.h"
#include "io/output.h"

// Opens `task->output`, unless that would replace somebody's original without --force: the input, another
// input of the batch, a picture in colour or a write-protected file. Close `output` whatever the result.
bool open_guarded_output(const Task *task, const struct stat *input, Output *output, Error *error);
