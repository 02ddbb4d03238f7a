#include "convert/flow.h"

#include "base/relay.h"
#include "codec/memory.h"
#include "codec/png/strip_rules.h"
#include "pixel/gray.h"
#include "pixel/reduce.h"

#include <stdlib.h>

enum {
    // Decoding is serial and takes over half the time, so more lanes than this would only wait and hold
    // memory.
    MAX_DECODING_LANES = 4,
    // A second thread has to be started and to fault in its own buffers; less work does not repay that.
    MIN_BYTES_PER_LANE = 1 << 20,
};

typedef struct {
    Band band;
    Buffer gray, reduced;
    Timings timings;
    double since;
} Lane;

typedef struct {
    Reader *reader;
    const Recipe *recipe;
    Writer *writer;
    uint32_t band_rows;
    Lane *lanes;
} Flow;

static Lane *enter(const Flow *flow, int lane) {
    flow->lanes[lane].since = now_ms();
    return &flow->lanes[lane];
}

static bool charge(Lane *lane, Stage stage) {
    timings_lap(&lane->timings, stage, &lane->since);
    return true;
}

static bool reader_step(const Flow *flow, bool (*step)(Reader *, Band *, Error *), Lane *lane, Error *error) {
    return !step || (step(flow->reader, &lane->band, error) && charge(lane, STAGE_DECODE));
}

static bool writer_step(const Flow *flow, bool (*step)(Writer *, Band *, Error *), Lane *lane, Error *error) {
    return !step || (step(flow->writer, &lane->band, error) && charge(lane, STAGE_ENCODE));
}

static bool make_gray(const Recipe *recipe, Lane *lane, Error *error) {
    Band *band = &lane->band;
    Picture colour = band->pixels;
    if (recipe->gpu_gray) {
        band->pixels = picture_rows(recipe->gpu_gray, band->first_row, colour.height);
    } else {
        band->pixels.format = gray_format(colour.format);
        if (!picture_place(&band->pixels, &lane->gray, error))
            return false;
        gray_convert(&recipe->formula, &colour, &band->pixels);
        charge(lane, STAGE_GRAY);
    }
    return !recipe->verify ||
           (gray_verify(&recipe->formula, &colour, &band->pixels, band->first_row, error) &&
            charge(lane, STAGE_VERIFY));
}

static bool apply_recipe(const Recipe *recipe, Lane *lane, Error *error) {
    Picture *pixels = &lane->band.pixels;
    if (has_colour(pixels->format) && !make_gray(recipe, lane, error))
        return false;
    if (pixel_bytes(pixels->format) == pixel_bytes(recipe->format))
        return true;
    Picture full = *pixels;
    pixels->format = recipe->format;
    if (!picture_place(pixels, &lane->reduced, error))
        return false;
    reduce_pixels(&full, pixels, recipe->background);
    return charge(lane, STAGE_GRAY);
}

static bool fetch(void *context, int lane_number, size_t item, Error *error) {
    const Flow *flow = context;
    Lane *lane = enter(flow, lane_number);
    Band *band = &lane->band;
    band->first_row = (uint32_t)item * flow->band_rows;
    band->pixels = flow->reader->shape;
    uint32_t left = band->pixels.height - band->first_row;
    band->pixels.height = MIN(left, flow->band_rows);
    band->last = left <= flow->band_rows;
    return reader_step(flow, flow->reader->steps->fetch, lane, error);
}

static bool restore(void *context, int lane, size_t item, Error *error) {
    (void)item;
    const Flow *flow = context;
    return reader_step(flow, flow->reader->steps->restore, enter(flow, lane), error);
}

static bool transform(void *context, int lane_number, size_t item, Error *error) {
    (void)item;
    const Flow *flow = context;
    Lane *lane = enter(flow, lane_number);
    return reader_step(flow, flow->reader->steps->expand, lane, error) &&
           (!flow->recipe || apply_recipe(flow->recipe, lane, error)) &&
           writer_step(flow, flow->writer->steps->encode, lane, error);
}

static bool emit(void *context, int lane, size_t item, Error *error) {
    (void)item;
    const Flow *flow = context;
    return writer_step(flow, flow->writer->steps->emit, enter(flow, lane), error);
}

static int count_lanes(const Reader *reader, int threads) {
    size_t useful = MAX(picture_bytes(&reader->shape) / MIN_BYTES_PER_LANE, 1);
    return (int)MIN((size_t)threads, reader->in_memory ? useful : MIN(useful, MAX_DECODING_LANES));
}

static void retire(Lane *lane, Timings *timings) {
    for (int stage = 0; stage < STAGE_COUNT; stage++)
        timings->ms[stage] += lane->timings.ms[stage];
    band_free(&lane->band);
    buffer_free(&lane->gray);
    buffer_free(&lane->reduced);
}

static bool run_bands(Flow flow, int lanes, Timings *timings, Error *error) {
    const RelayStep steps[] = {{fetch, flow.reader->steps->fetch},
                               {restore, flow.reader->steps->restore},
                               {transform, false},
                               {emit, flow.writer->steps->emit}};
    if (!(flow.lanes = calloc((size_t)lanes, sizeof *flow.lanes)))
        return FAIL_MEMORY(error);
    size_t bands = divide_up(flow.reader->shape.height, flow.band_rows);
    bool done = relay_run(steps, COUNT_OF(steps), &flow, bands, lanes, error);
    for (int lane = 0; lane < lanes; lane++)
        retire(&flow.lanes[lane], timings);
    free(flow.lanes);
    return done;
}

static bool timed(bool (*step)(Reader *, Error *), Reader *reader, Timings *timings, Error *error) {
    double since = now_ms();
    bool done = !step || step(reader, error);
    timings_lap(timings, STAGE_DECODE, &since);
    return done;
}

static bool run_started(Reader *reader, const Recipe *recipe, Writer *writer, int threads, Timings *timings,
                        Error *error) {
    uint32_t band_rows = writer->band_rows ? writer->band_rows : strip_rows(reader->shape.width);
    Flow flow = {.reader = reader, .recipe = recipe, .writer = writer, .band_rows = band_rows};
    return run_bands(flow, count_lanes(reader, threads), timings, error) &&
           timed(reader->steps->finish, reader, timings, error);
}

bool flow_run(Reader *reader, const Recipe *recipe, Writer *writer, int threads, Timings *timings,
              Error *error) {
    return timed(reader->steps->start, reader, timings, error) &&
           run_started(reader, recipe, writer, threads, timings, error);
}

bool flow_collect(Reader *reader, const Recipe *recipe, int threads, Picture *picture, Buffer *storage,
                  Timings *timings, Error *error) {
    *picture = reader->shape;
    if (recipe)
        picture->format = recipe->format;
    // Starting comes first: it refuses a file that is too short for its header before we allocate for it.
    if (!timed(reader->steps->start, reader, timings, error) || !picture_place(picture, storage, error))
        return false;
    MemoryWriter writer = memory_writer(picture);
    return run_started(reader, recipe, &writer.base, threads, timings, error);
}
