// Tells the user how each file went, and works out the exit code.
#pragma once

#include "base/error.h"
#include "cli/arguments.h"
#include "convert/job.h"

#include <stdio.h>

// A batch's progress bar and closing summary, on a terminal's stderr.

typedef struct {
    bool shown;
    bool is_open_ended; // archives hold any number of pictures
    size_t total, converted, skipped, failed;
    size_t on_gpu, verified;
    uint64_t pixels;
    double start_ms, drawn_ms;
    bool on_screen;
} Progress;

// Takes the bar off the screen, before anything else is printed.
void progress_hide(Progress *progress);
void progress_summarise(Progress *progress, bool comparing);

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

// Words what the layers below may not: the options that would help. To follow a message directly.
// Empty for ADVICE_NONE.
const char *advice_text(Advice advice);
