// What cugray can be asked to do. Results and failures go to the reporter.
#pragma once

#include "cli/reporter.h"

// `gpu` is NULL for --backend cpu.
void run_one_file(const Arguments *arguments, Gpu *gpu, Reporter *reporter);
void run_batch(const Arguments *arguments, Gpu *gpu, Reporter *reporter);
// For one file, which is open and has turned out to be an archive.
void run_archive(FileJob *file, Reporter *reporter);

void print_help(void);
void print_version(void);
