#include "batch/pace.h"

#include "base/threads.h"
#include "codec/png/inflate.h"
#include "convert/resident.h"

#include <stdlib.h>

enum { PIECE_BYTES = 64 << 10, TRIAL_NS = 3000000 };

double pace_typical_ms(const PngRequest *request) {
    double pixels = (double)request->width * request->height;
    return ((double)request->data_bytes * 6 + pixels * (request->stored_channels + 2.5)) / 1e6;
}

static uint64_t typical_inflate_ns(uint64_t compressed, uint64_t inflated) {
    return compressed * 4 + inflated;
}

typedef struct {
    Run *run;
    const size_t *items;
    size_t count;
    _Atomic uint64_t taken_ns, typical_ns;
} Trial;

static void time_inflater(Trial *trial, PngInflater *inflater, uint64_t size) {
    uint8_t piece[PIECE_BYTES];
    Error unused;
    // The first piece pays for touching new memory, and does not count.
    if (size < 2 * (uint64_t)PIECE_BYTES || !png_inflate(inflater, piece, PIECE_BYTES, &unused))
        return;
    uint64_t stream = png_inflater_bytes_left(inflater), inflated = 0, typical = 0;
    double start = now_ms();
    while (typical < TRIAL_NS && inflated + 2 * (uint64_t)PIECE_BYTES <= size) {
        if (!png_inflate(inflater, piece, PIECE_BYTES, &unused))
            return;
        inflated += PIECE_BYTES;
        typical = typical_inflate_ns(stream - png_inflater_bytes_left(inflater), inflated);
    }
    trial->taken_ns += (uint64_t)((now_ms() - start) * 1e6);
    trial->typical_ns += typical;
}

static void try_one_file(void *context, int lane) {
    Trial *trial = context;
    Task task = run_task_for(trial->run,
                             &plan_items(trial->run->batch->plan)[trial->items[(size_t)lane % trial->count]]);
    PngRequest request;
    ResidentFile *file = resident_open(&task, &request);
    if (!file)
        return;
    PngInflater *inflater;
    Error unused;
    if (png_inflater_open(&file->input, &file->info, &inflater, &unused))
        time_inflater(trial, inflater, png_inflated_bytes(&file->info));
    free(inflater);
    resident_close(file);
}

// All at once, as in the batch: two workers that share a core slow each other.
double pace_measure(Run *run, const size_t *items, size_t count) {
    Trial trial = {.run = run, .items = items, .count = count};
    threads_run(run->workers, try_one_file, &trial);
    return trial.typical_ns > 0 ? (double)trial.taken_ns / (double)trial.typical_ns : 1;
}
