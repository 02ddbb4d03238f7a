// One conversion, from file to file. Any number may run at once. Nothing here prints or exits.
#pragma once

#include "base/budget.h"
#include "codec/format.h"
#include "gpu/gpu.h"
#include "pixel/gray.h"

typedef enum { BACKEND_AUTO, BACKEND_CUDA, BACKEND_CPU } Backend;
typedef enum { ALPHA_KEEP, ALPHA_FLATTEN, ALPHA_DROP } AlphaRule;

typedef struct {
    Backend backend;
    bool use_stb;
    bool verify;
    Method method;
    AlphaRule alpha;
    uint8_t background[3]; // also for formats that cannot keep alpha
    bool depth_8;
    Format format; // FORMAT_UNKNOWN: as the input
    int quality;   // 0 when not given
    bool small;
    bool no_rotate;
    bool strip;
    bool force;
    uint64_t max_pixels;
    uint32_t tolerance; // when comparing
    const char *diff;   // when comparing; or NULL
} Options;

Options default_options(void);

typedef struct {
    const char *input, *output; // "-" is stdin or stdout
    const Options *options;
    Gpu *gpu; // NULL: use the CPU, whatever the options say
    int threads;
    // For batches; each may be left at zero.
    Budget *budget;
    bool make_folders;
    bool (*is_taken)(void *context, const struct stat *file); // must this existing file be left alone?
    void *context;
} Task;

static inline bool demands_gpu(const Task *task) {
    return task->gpu && task->options->backend == BACKEND_CUDA;
}

// A GPU that was demanded must be there even if the picture does not need it.
static inline bool meet_demand_for_gpu(const Task *task, Error *error) {
    return !demands_gpu(task) || gpu_wait(task->gpu, error);
}

typedef struct {
    Error error; // STATUS_OK after a success
    bool skipped;
    uint32_t width, height; // of the output; of its first frame if there are several
    uint64_t pixels;        // in all frames
    bool on_gpu;
    const char *reason; // for that choice; static text
    bool lossless, verified, animated;
    Error gpu_error; // unless STATUS_OK, why the CPU stood in
    bool gpu_failed; // and that the GPU was there but full or broken, which deserves a warning
    Timings timings;
} Report;

void convert_file(const Task *task, Report *report);

// Converts to memory instead, which the caller frees. `task->output` is not used.
void convert_to_memory(const Task *task, Buffer *file, Report *report);

// Checks that `task->output` holds the picture that convert_file would write there.
void compare_file(const Task *task, Report *report);
