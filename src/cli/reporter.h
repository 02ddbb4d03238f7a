// Tells the user how each file went, and works out the exit code.
#pragma once

#include "cli/arguments.h"
#include "cli/progress.h"

#include <stdio.h>

typedef struct {
    const Arguments *arguments;
    FILE *json; // NULL without --json
    Progress progress;
    size_t left_undone; // since the batch has stopped
    Status status;      // the highest so far
} Reporter;

// `reporter` is a Reporter.
void report_file(void *reporter, const char *input, const char *output, const Report *report);

// Only the --json line.
void report_json(const Reporter *reporter, const char *input, const char *output, const Report *report);

// A failure that is not one file's.
void report_error(Reporter *reporter, const Error *error);

// Says that the CPU stood in for the GPU: as a warning if the GPU `failed`, and otherwise only under -v.
void report_fallback(Reporter *reporter, const char *input, const Error *cause, bool failed);
