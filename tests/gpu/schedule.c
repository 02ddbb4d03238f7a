// When `auto` starts the GPU, and how long it waits for it, by a clock that only these tests move.
#include "gpu/gpu_tests.h"
#include "schedule/gpu_feed.h"
#include "support/routes.h"

#include <fcntl.h>
#include <unistd.h>

GPU_SUITE(schedule);

static Queue queue;
static double time_ms, speed; // typical cores' worth of work that gets done while the time passes

static double tell_time(void) {
    return time_ms;
}

static void pass_time(double ms) {
    time_ms += ms;
    queue.meter += (uint64_t)(ms * speed * 1e6);
}

// Every item is the same picture, for which a typical core without AVX-512 needs about 6 ms, unless
// `is_other` says so.
static Span picture;
static bool (*is_other)(size_t item);
static size_t opened, finished;

static Job *open_job(void *context, size_t item) {
    (void)context;
    opened++;
    Source *source = scratch(sizeof *source);
    Sink *sink = scratch(sizeof *sink);
    Job *job = scratch(sizeof *job);
    int fd = open(is_other && is_other(item) ? "other" : "picture", O_RDONLY);
    cr_assert(source_of_descriptor(source, fd, &(Error){0}));
    source->owns_fd = true;
    *sink = (Sink){0};
    *job = (Job){.source = source, .sink = sink, .options = queue.batch->options};
    return job;
}

static void close_job(void *context, Job *job, const Report *report) {
    (void)context;
    cr_assert(!report || report->error.status == STATUS_OK);
    finished += report != NULL;
    source_close(job->source);
    sink_close(job->sink);
}

static const Codec *no_guess(void *context, size_t item) {
    (void)context, (void)item;
    return NULL;
}

// A batch that two workers on typical cores would finish in about this time. CUDA costs 400 ms.
static void make_queue(double typical_ms) {
    static const Clock clock = {tell_time, pass_time};
    static Options options;
    static Batch batch;
    setenv("CUGRAY_SIMD", "avx2", true);
    if (!picture.data)
        picture = png_make(image_make(1000, 1000, 3, 255, TEXTURE_FLAT, 1), (PngStyle){0});
    save("picture", picture);
    save("other", (Span){(const uint8_t *)"GIF89a", 6});
    options = default_options();
    batch = (Batch){.count = (size_t)(typical_ms * 2 / 6),
                    .options = &options,
                    .gpu = gpu_create(0),
                    .threads = 2,
                    .open = open_job,
                    .sample = open_job,
                    .close = close_job,
                    .likely_codec = no_guess};
    queue = (Queue){.batch = &batch, .clock = &clock, .workers = 2, .budget = budget_of(SIZE_MAX)};
}

static bool starts_gpu(double typical_ms, double core_speed) {
    make_queue(typical_ms);
    speed = 2 * core_speed;
    GpuStartup startup;
    cr_assert(gpu_startup_begin(&startup, &queue, &(Error){0}));
    gpu_startup_end(&startup);
    bool started = gpu_state(queue.batch->gpu) != GPU_IDLE;
    gpu_destroy(queue.batch->gpu);
    return started;
}

Test(schedule, a_clear_case_is_decided_without_watching_the_workers) {
    cr_assert_not(starts_gpu(150, 0.1));
    cr_assert(starts_gpu(1200, 10));
    cr_assert_eq(time_ms, 0);
}

Test(schedule, a_close_call_goes_by_the_workers_real_speed) {
    cr_assert_not(starts_gpu(300, 1));
    cr_assert(starts_gpu(300, 0.5));
    cr_assert(starts_gpu(600, 1));
    cr_assert_not(starts_gpu(600, 2.5));
}

Test(schedule, a_lead_that_the_cores_may_not_keep_up_is_not_believed) {
    cr_assert(starts_gpu(450, 1.3));
    cr_assert_not(starts_gpu(450, 1.8));
    cr_assert_not(starts_gpu(350, 1.05));
}

Test(schedule, files_that_would_outlast_the_start_of_cuda_are_not_begun_for_a_look) {
    Forecast forecast = {.file_ms = 130, .cpu_ms = 600, .gpu_ms = 470};
    cr_assert(forecast_is_worth_watching(&forecast));
    forecast.file_ms = 500;
    cr_assert_not(forecast_is_worth_watching(&forecast));
}

Test(schedule, what_the_workers_have_done_while_watched_is_not_left_to_do) {
    make_queue(300);
    Forecast forecast = forecast_from_headers(&queue), typical = forecast;
    speed = 1; // for two workers
    forecast_observe(&forecast, &queue);
    cr_assert_float_eq(forecast.file_ms, 2 * typical.file_ms, 0.01);
    cr_assert_float_eq(forecast.cpu_ms, 2 * typical.cpu_ms - time_ms, 0.1);
    gpu_destroy(queue.batch->gpu);
}

static bool is_odd(size_t item) {
    return item % 2;
}

static bool is_in_first_half(size_t item) {
    return item < queue.batch->count / 2;
}

Test(schedule, a_batch_of_two_kinds_is_judged_by_both_however_they_are_sorted) {
    make_queue(300);
    Batch *batch = (Batch *)queue.batch;
    double each_ms = forecast_from_headers(&queue).file_ms;
    for (batch->count = 40; batch->count < 500; batch->count += 2) {
        double half = each_ms * (double)batch->count / 2;
        is_other = is_odd;
        cr_assert_float_eq(forecast_from_headers(&queue).work / half, 1, 0.05, "%zu files", batch->count);
        is_other = is_in_first_half;
        cr_assert_float_eq(forecast_from_headers(&queue).work / half, 1, 0.15, "%zu files", batch->count);
    }
    gpu_destroy(batch->gpu);
}

static size_t count_looks(int files, int workers) {
    ((Batch *)queue.batch)->count = (size_t)files;
    queue.workers = workers;
    opened = 0;
    cr_assert_gt(forecast_from_headers(&queue).work, 0);
    return opened;
}

Test(schedule, few_files_are_looked_at_where_that_means_reading_much) {
    make_queue(300);
    ((Options *)queue.batch->options)->quality = 90;
    cr_assert(count_looks(16, 16) == 4 && count_looks(1000, 16) == 48);
    save("picture", jpeg_make(image_make(1300, 1000, 3, 255, TEXTURE_NOISE, 1), (JpegStyle){0}));
    cr_assert(count_looks(16, 16) == 1 && count_looks(1000, 16) == 4);
    gpu_destroy(queue.batch->gpu);
}

Test(schedule, workers_that_show_no_progress_are_taken_as_typical) {
    cr_assert_not(starts_gpu(300, 0));
    cr_assert(starts_gpu(600, 0));
}

Test(schedule, a_finished_file_moves_the_meter_by_what_was_forecast_for_it) {
    make_queue(300);
    double each_ms = forecast_from_headers(&queue).work / (double)queue.batch->count;
    Job *job;
    cr_assert(queue_take(&queue, &job));
    queue_run_on_host(&queue, job);
    cr_assert_float_eq((double)queue.meter / 1e6, each_ms, 0.01);
    cr_assert_float_eq(each_ms, 6, 0.5);
    gpu_destroy(queue.batch->gpu);
}

Test(schedule, jpegs_count_as_work_for_the_gpu_unless_they_are_only_copied) {
    picture = jpeg_make(image_make(768, 512, 3, 255, TEXTURE_PHOTO, 1), (JpegStyle){0});
    make_queue(300);
    cr_assert_eq(forecast_from_headers(&queue).work, 0);
    ((Options *)queue.batch->options)->quality = 90;
    double each_ms = forecast_from_headers(&queue).work / (double)queue.batch->count;
    Job *job;
    cr_assert(queue_take(&queue, &job));
    queue_run_on_host(&queue, job);
    cr_assert_float_eq((double)queue.meter / 1e6, each_ms, 0.01);
    cr_assert_float_eq(each_ms, 5, 1.5);
    gpu_destroy(queue.batch->gpu);
}

// An output that holds its writer up until the decision for the GPU has been made.
static struct {
    Sink sink;
    int ends[2], commits, closes;
    GpuStartup startup;
} held;

static bool open_held(Sink *sink, Error *error) {
    (void)error;
    sink->fd = held.ends[1];
    return true;
}

static bool commit_held(Sink *sink, Error *error) {
    (void)sink, (void)error;
    held.commits++;
    return true;
}

static void close_held(Sink *sink) {
    (void)sink;
    held.closes++;
}

static void *decide_during_the_rows(void *unused) {
    char bytes[4096];
    size_t taken = 0;
    for (ssize_t count; (count = read(held.ends[0], bytes, sizeof bytes)) > 0;)
        if ((taken += (size_t)count) > sizeof bytes)
            held.startup.calls_off = true;
    return unused;
}

// Whether a file that is begun while the workers are watched gets finished.
static bool survives_the_decision(bool is_stream, bool decided_before_the_rows) {
    static const SinkSteps steps = {open_held, commit_held, close_held};
    picture = png_make(image_make(1000, 600, 3, 255, TEXTURE_NOISE, 1), (PngStyle){0});
    make_queue(300);
    held.sink = (Sink){.steps = &steps, .is_stream = is_stream};
    held.startup = (GpuStartup){.queue = &queue, .undecided = true, .calls_off = decided_before_the_rows};
    pthread_t decider;
    Job *job;
    cr_assert(pipe(held.ends) == 0 && pthread_create(&decider, NULL, decide_during_the_rows, NULL) == 0 &&
              queue_take(&queue, &job));
    job->sink = &held.sink;
    bool survived = gpu_feed(&(GpuDelivery){.startup = &held.startup}, 0, job);
    cr_assert(held.closes == 1 && held.commits == survived && finished == survived);
    if (!survived)
        queue_run_on_host(&queue, job);
    cr_assert(held.commits == 1 && finished == 1);
    close(held.ends[1]);
    pthread_join(decider, NULL);
    gpu_destroy(queue.batch->gpu);
    return survived;
}

Test(schedule, a_file_that_is_under_way_when_the_gpu_is_chosen_is_dropped_and_can_start_over) {
    cr_assert_not(survives_the_decision(false, false));
}

Test(schedule, a_file_that_goes_to_a_stream_is_not_dropped) {
    cr_assert(survives_the_decision(true, false));
}

Test(schedule, a_file_that_took_until_the_decision_to_reach_its_rows_is_not_dropped) {
    cr_assert(survives_the_decision(false, true));
}

// The GPU is never destroyed, as that would wait for its start.
static void begin_endless_start(GpuStartup *startup) {
    setenv("EMULATED_GPU_NEVER_STARTS", "1", true);
    make_queue(1200);
    cr_assert(gpu_startup_begin(startup, &queue, &(Error){0}));
}

Test(schedule, workers_wait_for_a_slow_start_only_so_long) {
    GpuStartup startup;
    begin_endless_start(&startup);
    cr_assert_null(gpu_startup_engine(&startup));
    cr_assert_float_eq(time_ms, 700, 1);
    cr_assert_null(gpu_startup_engine(&startup));
    cr_assert_float_eq(time_ms, 700, 1);
    gpu_startup_end(&startup);
}

Test(schedule, the_last_files_wait_for_the_gpu_only_if_they_are_large) {
    GpuStartup startup;
    begin_endless_start(&startup);
    queue.next_item = queue.batch->count - 1;
    cr_assert(!gpu_startup_engine(&startup) && time_ms == 0);
    startup.forecast.file_ms = 150;
    cr_assert_null(gpu_startup_engine(&startup));
    cr_assert_float_eq(time_ms, 700, 1);
    gpu_startup_end(&startup);
}
