#include "base/cpu.h"
#include "cli/commands.h"
#include "cli/process.h"
#include "files/path.h"
#include "files/plan.h"
#include "schedule/lone.h"
#include "warm/caller.h"

#include <stdlib.h>

// CUDA comes up while the file is read. A demand that is sure to fail does so before anything is opened.
static bool start_demanded_gpu(const Job *job, Error *error) {
    return !demands_gpu(job) || remote_reach(job->remote) == REMOTE_READY || gpu_start(job->gpu) ||
           gpu_wait(job->gpu, error);
}

// The reference route is there to be followed and timed, so all of it stays in this process.
static bool may_use_warm_gpu(const Arguments *arguments, const Gpu *gpu) {
    return gpu && arguments->keep_warm_ms > 0 && !arguments->options.reference_codecs;
}

static void run_file(FileJob *file, Reporter *reporter) {
    const Arguments *arguments = reporter->arguments;
    Job *job = &file->job;
    Caller caller = caller_of((CallerSettings){.gpu = job->gpu,
                                               .device = arguments->device,
                                               .keep_warm_ms = arguments->keep_warm_ms,
                                               .demanded = demands_gpu(job),
                                               .checks_all = arguments->json || job->options->verify,
                                               .environment = process_first_environment()});
    job->remote = may_use_warm_gpu(arguments, job->gpu) ? &caller.remote : NULL;
    Report report = {0};
    if (file_job_skips(file, &report.warnings)) {
        report.skipped = meet_demand_for_gpu(job, &report.error);
    } else if (start_demanded_gpu(job, &report.error)) {
        if (file_job_open(file, &report.error))
            run_one_job(job, &report);
        file_job_amend(file, &report);
        file_job_close(file);
    }
    caller_close(&caller);
    job->remote = NULL;
    if (report.on_gpu)
        report.timings.ms[STAGE_CUDA_START] = gpu_start_ms(job->gpu);
    report_file(reporter, file->input, file->output, &report);
}

void run_one_file(const Arguments *arguments, Gpu *gpu, Reporter *reporter) {
    Options options = arguments->options;
    int threads = arguments->jobs || !arguments->files.compare ? arguments->jobs : cpu_usable_cores();
    FileJob file = {.job = {.options = &options, .gpu = gpu, .threads = threads},
                    .input = arguments->paths[0],
                    .output = arguments->paths[1],
                    .diff = arguments->files.diff,
                    .rules = &arguments->files};
    if (!output_is_folder(arguments)) {
        if (!options.format && !file.rules->compare)
            options.format = codec_of_extension(path_extension(file.output)).codec;
        run_file(&file, reporter);
        return;
    }
    options.format = output_format_of_file(file.input, options.format);
    char *output = plan_output_path(&(PlanRules){.folder = file.output, .format = options.format},
                                    path_name(file.input));
    file.output = output;
    file.make_folders = true;
    if (file.rules->compare)
        options.format = arguments->options.format; // or else the expected picture tells
    if (output)
        run_file(&file, reporter);
    else
        report_error(reporter, &(Error){.status = STATUS_FILE, .message = "out of memory"});
    free(output);
}
