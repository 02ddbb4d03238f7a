// A job that has its process to itself.
#pragma once

#include "convert/job.h"

// Converts or compares it. If its remote GPU is up, and is the quicker way, that decodes and encodes the
// file.
void run_one_job(Job *job, Report *report);
