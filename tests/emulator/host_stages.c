#include "host_stages.h"

#include "jpeg_stages.h"
#include "outbox.h"
#include "png_stages.h"
#include "reduce.h"

#define RUN_BY(run, Job)                                                                                     \
    {                                                                                                        \
        Job job;                                                                                             \
        memcpy(&job, launch->job, sizeof job);                                                               \
        run(launch->stage, &job);                                                                            \
    }

static void run_reduce_on_host(uint32_t stage, const ReduceGrid *grid) {
    (void)stage;
    for (uint32_t block = grid->file_count * grid->teams; block-- > 0;)
        run_reduce(grid, block);
}

static void run_outbox_on_host(uint32_t stage, const OutboxGrid *grid) {
    (void)stage;
    for (uint32_t team = grid->file_count; team-- > 0;)
        run_outbox(&(OutboxShared){UINT32_MAX, UINT32_MAX}, grid, team);
}

void run_stage_on_host(const StageLaunch *launch) {
    switch (launch->set) {
    case STAGES_PNG_DECODE: RUN_BY(run_png_decode_stage_on_host, PngDecodeGrid) break;
    case STAGES_PNG_ENCODE: RUN_BY(run_png_encode_stage_on_host, PngEncodeWave) break;
    case STAGES_REDUCE: RUN_BY(run_reduce_on_host, ReduceGrid) break;
    case STAGES_OUTBOX: RUN_BY(run_outbox_on_host, OutboxGrid) break;
    case STAGES_JPEG_DECODE: RUN_BY(run_jpeg_decode_stage_on_host, JpegLaunch) break;
    case STAGES_JPEG_ENCODE: RUN_BY(run_jpeg_encode_stage_on_host, JpegLaunch) break;
    }
}
