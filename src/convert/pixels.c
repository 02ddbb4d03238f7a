#include "convert/pixels.h"

#include "codec/memory.h"
#include "convert/bands.h"
#include "pixel/reduce.h"

typedef struct {
    const Job *job;
    Report *report;
    int threads;
    Reader *rows; // what the next step reads from
    Recipe recipe;
    Buffer colour, gray, stored;
    bool is_remote; // the GPU that was chosen
    Picture gpu_gray;
    MemoryReader from_colour, from_stored;
} Frame;

static bool can_start_over(const Job *job) {
    return job->source->seekable && !job->sink->is_stream;
}

static Recipe recipe_for(const Conversion *conversion) {
    const Options *options = conversion->job->options;
    PixelFormat input = conversion->reader->shape.format;
    return (Recipe){
        .formula = formula_for(options->method, input.sample_bytes),
        .verify = options->verify,
        .format = format_after(conversion->steps, input),
        .background = background_for(conversion->steps, options),
        .called_off = can_start_over(conversion->job) ? conversion->job->called_off : NULL,
    };
}

static Encoder encoder_for(Steps steps) {
    if (steps & STEP_SEARCH)
        return ENCODER_SMALL;
    return steps & STEP_REFERENCE_CODECS ? ENCODER_REFERENCE : ENCODER_FAST;
}

static WriterSetup setup_for(const Conversion *conversion) {
    const Job *job = conversion->job;
    return (WriterSetup){
        .shape = conversion_written_shape(conversion),
        .packed_bits = conversion->steps & STEP_PACK ? conversion->reader->packed_bits : 0,
        .metadata = &conversion->reader->metadata,
        .quality = quality_for(conversion->steps, job->options),
        .encoder = encoder_for(conversion->steps),
        .threads = conversion->threads,
        .sink = job->sink,
    };
}

size_t pixels_held_bytes(const Conversion *conversion) {
    const Picture *shape = &conversion->reader->shape;
    WriterSetup setup = setup_for(conversion);
    size_t held = 4 * picture_row_bytes(shape) * MIN(shape->height, 8); // the bands
    held += conversion->reader->held_bytes;
    if (conversion->job->gpu && conversion->steps & STEP_GRAY)
        held += picture_bytes(shape) * 3 / 2;
    if (conversion->steps & STEP_TURN)
        held += picture_bytes(&setup.shape);
    if (conversion->output->writer_held_bytes)
        held += conversion->output->writer_held_bytes(&setup);
    return held;
}

static bool check_size(const Codec *codec, const Picture *shape, Error *error) {
    uint32_t limit = codec->capacity.max_side;
    if (limit == 0 || MAX(shape->width, shape->height) <= limit)
        return true;
    return FAIL_REFUSED(error, ADVICE_NONE,
                        "%ux%u is too large for %s, which holds %u pixels a side; write PNG instead",
                        shape->width, shape->height, codec->name, limit);
}

static void stand_in_for_gpu(const Frame *frame, const Error *cause) {
    report_gpu_fault(frame->report, cause, gpu_state(frame->job->gpu) != GPU_MISSING);
}

// Whoever has all results checked is promised that, wherever they are made.
static void stand_in_for_remote(Frame *frame) {
    frame->report->on_gpu = false;
    frame->report->reason = "the helper that keeps CUDA started is not ready";
    frame->recipe.verify |= frame->job->remote->checks_all;
}

// If the GPU is this process's own, CUDA is started, so that it comes up while the picture is decoded.
static bool choose_gpu(Frame *frame, Steps steps) {
    Gpu *gpu = frame->job->gpu;
    if (!(steps & STEP_GRAY)) {
        frame->report->reason =
            steps & STEP_STORED_GRAY ? "the file stores its gray" : "the picture is gray already";
        return false;
    }
    if (!gpu || frame->report->gpu_error.status != STATUS_OK)
        return false;
    RemoteState remote = remote_reach(frame->job->remote);
    if (remote == REMOTE_NOT_NOW)
        stand_in_for_remote(frame);
    if (remote != REMOTE_NONE)
        return frame->is_remote = remote == REMOTE_READY;
    Error cause;
    if (gpu_start(gpu) || demands_gpu(frame->job) || gpu_wait(gpu, &cause))
        return true;
    stand_in_for_gpu(frame, &cause);
    return false;
}

static void take_gpu_gray(Frame *frame, const char *reason) {
    frame->recipe.gpu_gray = &frame->gpu_gray;
    frame->recipe.verify = true;
    frame->report->on_gpu = true;
    frame->report->reason = reason;
}

// False if the work is left to this process's own GPU.
static bool try_remote_gpu(Frame *frame, const Picture *colour) {
    const Job *job = frame->job;
    Error fault;
    double since = now_ms();
    RemoteOutcome outcome =
        job->remote->steps->gray(job->remote, job->options->method, colour, &frame->gpu_gray, &fault);
    timings_lap(&frame->report->timings, STAGE_KERNEL, &since);
    if (outcome == REMOTE_DONE) {
        take_gpu_gray(frame, "a warm GPU made the gray");
        return true;
    }
    if (demands_gpu(job))
        return false;
    stand_in_for_remote(frame);
    if (outcome == REMOTE_FAULT)
        report_gpu_fault(frame->report, &fault, true);
    return true;
}

static bool gray_on_gpu(Frame *frame, Error *error) {
    const Job *job = frame->job;
    Report *report = frame->report;
    Picture colour;
    if (!bands_collect(frame->rows, NULL, frame->threads, &colour, &frame->colour, &report->timings, error))
        return false;
    frame->from_colour = memory_reader(&colour, 0);
    frame->rows = &frame->from_colour.base;
    frame->gpu_gray = picture_shape(colour.width, colour.height, gray_format(colour.format));
    if (!picture_place(&frame->gpu_gray, &frame->gray, error))
        return false;
    if (frame->is_remote && try_remote_gpu(frame, &colour))
        return true;
    if (!gpu_gray(job->gpu, &frame->recipe.formula, &colour, &frame->gpu_gray, &report->timings, error)) {
        if (demands_gpu(job))
            return false;
        stand_in_for_gpu(frame, error);
        return true;
    }
    take_gpu_gray(frame, demands_gpu(job) ? "it was asked for" : "a usable GPU was found");
    return true;
}

static bool turn_upright(Frame *frame, Metadata *metadata, Error *error) {
    Picture stored;
    if (!bands_collect(frame->rows, &frame->recipe, frame->threads, &stored, &frame->stored,
                       &frame->report->timings, error))
        return false;
    frame->from_stored = memory_reader(&stored, metadata->orientation);
    frame->rows = &frame->from_stored.base;
    metadata_turn_upright(metadata);
    return true;
}

static bool look_for_next_frame(const Conversion *conversion, bool *found, Error *error) {
    Reader *reader = conversion->reader;
    *found = false;
    if (!reader->steps->next_frame)
        return true;
    double since = now_ms();
    bool looked = reader->steps->next_frame(reader, found, error);
    timings_lap(&conversion->report->timings, STAGE_DECODE, &since);
    return looked;
}

// A format that holds one frame must know that there is no other before it writes its end marker. In one that
// holds several, the frame is finished first, since the next one of a live stream may be long in coming.
static bool finish_frame(const Conversion *conversion, Writer *writer, bool *has_next, Error *error) {
    bool holds_frames = conversion->output->capacity.frames;
    if (!holds_frames && !look_for_next_frame(conversion, has_next, error))
        return false;
    if (!holds_frames && *has_next)
        return FAIL_REFUSED(error, ADVICE_FORMAT_WITH_FRAMES, "it has several frames");
    double since = now_ms();
    if (!writer->steps->finish(writer, error))
        return false;
    timings_lap(&conversion->report->timings, STAGE_ENCODE, &since);
    return !holds_frames || look_for_next_frame(conversion, has_next, error);
}

static bool encode(Conversion *conversion, const Frame *frame, const WriterSetup *setup, bool *has_next,
                   Error *error) {
    Timings *timings = &frame->report->timings;
    double since = now_ms();
    if (!(conversion->writer ? conversion->writer->steps->next_frame(conversion->writer, setup, error)
                             : conversion->output->open_writer(setup, &conversion->writer, error)))
        return false;
    timings_lap(timings, STAGE_ENCODE, &since);
    Writer *writer = conversion->writer;
    if (!bands_run(frame->rows, &frame->recipe, writer, setup->threads, timings, error) ||
        !finish_frame(conversion, writer, has_next, error))
        return false;
    if (*has_next && writer->steps->next_frame)
        return true;
    since = now_ms();
    bool ended = !writer->steps->end || writer->steps->end(writer, error);
    timings_lap(timings, STAGE_ENCODE, &since);
    writer_close(writer);
    conversion->writer = NULL;
    return ended;
}

static void record_size(Report *report, const Picture *shape) {
    if (report->pixels == 0) {
        report->width = shape->width;
        report->height = shape->height;
    }
    report->pixels += (uint64_t)shape->width * shape->height;
}

bool pixels_convert_frame(Conversion *conversion, bool *has_next, Error *error) {
    Frame frame = {.job = conversion->job,
                   .report = conversion->report,
                   .threads = conversion->threads,
                   .rows = conversion->reader,
                   .recipe = recipe_for(conversion)};
    WriterSetup setup = setup_for(conversion);
    Steps steps = conversion->steps;
    bool done =
        check_size(conversion->output, &setup.shape, error) &&
        (choose_gpu(&frame, steps) ? gray_on_gpu(&frame, error) : meet_demand_for_gpu(frame.job, error)) &&
        (!(steps & STEP_TURN) || turn_upright(&frame, &conversion->reader->metadata, error)) &&
        encode(conversion, &frame, &setup, has_next, error);
    if (!done && frame.is_remote && error->status == STATUS_DIFFERENT)
        frame.job->remote->steps->tell_verdict(frame.job->remote, false);
    buffer_free(&frame.colour);
    buffer_free(&frame.gray);
    buffer_free(&frame.stored);
    frame.report->verified = frame.recipe.verify;
    record_size(frame.report, &setup.shape);
    return done;
}
