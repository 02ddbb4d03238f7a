// Archives. One that is accepted gives one that is accepted too, with every member that was not reported.
#include "archive/repack.h"
#include "convert/convert.h"
#include "fuzz/fuzz.h"

// A sparse or deflated member may be of any size, and copying it takes as long.
enum { MAX_MEMBER_BYTES = 4 << 20 };

typedef struct {
    size_t read, left_out;
} Counts;

static void count_member(void *context, Job *job, const Report *report) {
    (void)job;
    Counts *counts = context;
    counts->read++;
    counts->left_out += report->error.status != STATUS_OK;
}

static bool pass_member(Repack *repack, bool *has_ended, Error *error) {
    Member member = {0};
    bool passed = repack_read(repack, &member, has_ended, error) && repack->reader.unread <= MAX_MEMBER_BYTES;
    if (passed && member.is_job) {
        Report report;
        member.job.threads = 1;
        convert(&member.job, &report);
        member_take_report(&member, &report);
    }
    passed = passed && (*has_ended || repack_write(repack, &member, error));
    member_free(&member);
    return passed;
}

static bool convert_archive(Span input, Sink *output, Counts *counts) {
    Options options = default_options();
    options.max_pixels = FUZZ_MAX_PIXELS;
    Source source = source_of_memory(input);
    Repack repack = {.job = &(Job){.source = &source, .sink = output, .options = &options},
                     .tell = count_member,
                     .context = counts};
    Error error;
    bool done = repack_open(&repack, &error);
    for (bool has_ended = false; done && !has_ended;)
        done = pass_member(&repack, &has_ended, &error);
    done = done && repack_finish(&repack, &(Warnings){0}, &error);
    repack_close(&repack);
    return done;
}

bool check_input(Span input) {
    Sink once = {0}, twice = {0};
    Counts first = {0}, second = {0};
    bool sound = !convert_archive(input, &once, &first) ||
                 (convert_archive(buffer_span(&once.memory), &twice, &second) &&
                  second.read == first.read - first.left_out);
    sink_close(&once);
    sink_close(&twice);
    return sound;
}
