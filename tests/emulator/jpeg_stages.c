#include "jpeg_stages.h"

#include "jpeg/colour.h"
#include "jpeg/lossless.h"
#include "jpeg/progressive.h"
#include "jpeg/settle.h"
#include "jpeg/stuff.h"
#include "jpeg/transform.h"

// Shared memory starts as garbage on a GPU too.
#define RUN_TEAMS(run, Shared, Job)                                                                          \
    for (uint32_t team = launch->team_count; team-- > 0;) {                                                  \
        Shared shared;                                                                                       \
        memset(&shared, 0xA5, sizeof shared);                                                                \
        RUN_JPEG_TEAM(run, &shared, Job, launch, team);                                                      \
    }

void run_jpeg_decode_stage_on_host(JpegDecodeStage stage, const JpegLaunch *launch) {
    switch (stage) {
    case JPEG_TABLES: RUN_TEAMS(run_tables, TablesShared, JpegDecodeJob) break;
    case JPEG_GUESS: RUN_TEAMS(run_guess, SettleShared, JpegDecodeJob) break;
    case JPEG_JOIN: RUN_TEAMS(run_join, SettleShared, JpegDecodeJob) break;
    case JPEG_CHAIN: RUN_TEAMS(run_chain, SettleShared, JpegDecodeJob) break;
    case JPEG_INDEX: RUN_TEAMS(run_index, IndexShared, JpegDecodeJob) break;
    case JPEG_CARRY: RUN_TEAMS(run_carry, CarryShared, JpegDecodeJob) break;
    case JPEG_SAMPLES: RUN_TEAMS(run_samples, SamplesShared, JpegDecodeJob) break;
    case JPEG_SCRIPT: RUN_TEAMS(run_script, TablesShared, JpegDecodeJob) break;
    case JPEG_STRANDS: RUN_TEAMS(run_strands, StrandShared, JpegDecodeJob) break;
    case JPEG_REPLAY: RUN_TEAMS(run_replay, ReplayShared, JpegDecodeJob) break;
    default: RUN_TEAMS(run_colour, ColourShared, JpegDecodeJob)
    }
}

void run_jpeg_encode_stage_on_host(JpegEncodeStage stage, const JpegLaunch *launch) {
    switch (stage) {
    case JPEG_TRANSFORM: RUN_TEAMS(run_transform, TransformShared, JpegEncodeJob) break;
    case JPEG_COPY: RUN_TEAMS(run_copy, StripShared, JpegEncodeJob) break;
    case JPEG_TALLY: RUN_TEAMS(run_tally, StripShared, JpegEncodeJob) break;
    case JPEG_FIT: RUN_TEAMS(run_fit, FitShared, JpegEncodeJob) break;
    case JPEG_RECODE: RUN_TEAMS(run_recode, StripShared, JpegEncodeJob) break;
    case JPEG_MEASURE: RUN_TEAMS(run_measure, StuffShared, JpegEncodeJob) break;
    default: RUN_TEAMS(run_stuff, StuffShared, JpegEncodeJob)
    }
}
