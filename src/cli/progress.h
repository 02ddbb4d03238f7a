// A batch's progress bar and closing summary, on a terminal's stderr.
#pragma once

#include "convert/job.h"

typedef struct {
    bool shown;
    size_t total, converted, skipped, failed;
    size_t on_gpu, verified;
    uint64_t pixels;
    double start_ms, drawn_ms;
    bool on_screen;
} Progress;

void progress_count(Progress *progress, const Report *report);

// Redraws the bar if it is due.
void progress_draw(Progress *progress);

// Takes the bar off the screen, before anything else is printed.
void progress_hide(Progress *progress);
void progress_summarise(Progress *progress, bool comparing);
