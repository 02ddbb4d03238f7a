// No thread belongs to an archive. A worker that asks for a job does the first of these that is open to it:
// write a member that is ready, end an archive, open one, read a member. None of them waits for another
// worker, so a slow member holds up only the writing, until so much has piled up behind it that reading
// stops.
#include "archive/batch.h"

#include "archive/repack.h"

#include <errno.h>
#include <stdlib.h>

// Each is read and written by one worker at a time, so several keep more of them busy.
enum { MAX_OPEN = 16 };

// The guess until a picture has been seen.
enum { MANY_JOBS = 1 << 20 };

typedef struct OpenArchive OpenArchive;

typedef struct Place {
    Member member;
    OpenArchive *archive;
    struct Place *next;
    size_t bytes; // as counted
    bool is_ready;
} Place;

struct OpenArchive {
    Repack repack;
    Error read_error; // for the worker that reads

    // Under the lock:
    OpenArchive *next;
    Place *first, *last; // read, and not yet written
    bool is_being_read, is_being_written;
    bool has_ended; // nothing more is to be read
    Error write_error;
    size_t held_bytes; // by members, from their reading until they are in the output
    size_t pictures;
    double expected_pictures;
};

typedef struct {
    const Batch *batch;
    pthread_mutex_t lock; // for all below. It is never held for reading or writing.
    pthread_cond_t changed;
    size_t next_item;
    size_t active; // archives that are open, or being opened or ended
    OpenArchive *open;
    size_t held_bytes, ready_bytes;
    atomic_size_t jobs_left;
} Archives;

// Each of the next four tasks is called with the lock, and does its work without it.

static void open_next(Archives *all) {
    const Batch *batch = all->batch;
    size_t item = all->next_item++;
    all->active++;
    pthread_mutex_unlock(&all->lock);
    Job *job = batch->open(batch->context, item);
    OpenArchive *archive = job ? calloc(1, sizeof *archive) : NULL;
    if (archive) {
        archive->repack = (Repack){.job = job, .tell = batch->tell, .context = batch->context};
        archive->has_ended = !repack_open(&archive->repack, &archive->read_error);
    } else if (job) {
        batch->close(batch->context, job, &(Report){.error = {STATUS_FILE, .message = "out of memory"}});
    }
    pthread_mutex_lock(&all->lock);
    if (archive) {
        archive->next = all->open;
        all->open = archive;
    } else {
        all->active--;
    }
    pthread_cond_broadcast(&all->changed);
}

static void end_archive(Archives *all, OpenArchive *archive) {
    OpenArchive **link = &all->open;
    while (*link != archive)
        link = &(*link)->next;
    *link = archive->next;
    pthread_mutex_unlock(&all->lock);
    Report report = {.about = ABOUT_ARCHIVE,
                     .error = archive->write_error.status != STATUS_OK ? archive->write_error
                                                                       : archive->read_error};
    if (report.error.status == STATUS_OK)
        (void)repack_finish(&archive->repack, &report.warnings, &report.error);
    repack_close(&archive->repack);
    all->batch->close(all->batch->context, archive->repack.job, &report);
    free(archive);
    pthread_mutex_lock(&all->lock);
    all->active--;
    pthread_cond_broadcast(&all->changed);
}

static void count_bytes(Archives *all, Place *place, size_t bytes, bool is_ready) {
    all->held_bytes += bytes - place->bytes;
    place->archive->held_bytes += bytes - place->bytes;
    all->ready_bytes += (is_ready ? bytes : 0) - (place->is_ready ? place->bytes : 0);
    place->bytes = bytes;
    place->is_ready = is_ready;
}

// A file is taken to go on as it began, and a pipe for as long again. Archives to come are like the open
// ones.
static void guess_jobs_left(Archives *all, OpenArchive *archive) {
    const ArchiveReader *reader = &archive->repack.reader;
    double scale =
        reader->source->seekable ? (double)reader->source->size / (double)archive_reader_position(reader) : 2;
    archive->expected_pictures = (double)archive->pictures * MAX(scale, 1);
    double left = 0, expected = 0, known = 0;
    for (const OpenArchive *other = all->open; other; other = other->next) {
        left += other->has_ended ? 0 : other->expected_pictures - (double)other->pictures;
        expected += other->expected_pictures;
        known += other->pictures > 0;
    }
    all->jobs_left = (size_t)(left + expected / known * (double)(all->batch->count - all->next_item));
}

// NULL unless the member is a job.
static Job *read_member(Archives *all, OpenArchive *archive) {
    archive->is_being_read = true;
    pthread_mutex_unlock(&all->lock);
    Place *place = calloc(1, sizeof *place);
    bool has_ended = false;
    bool was_read = place ? repack_read(&archive->repack, &place->member, &has_ended, &archive->read_error)
                          : FAIL_MEMORY(&archive->read_error);
    if (place && (!was_read || has_ended)) {
        member_free(&place->member);
        free(place);
        place = NULL;
    }
    pthread_mutex_lock(&all->lock);
    pthread_cond_signal(&all->changed);
    archive->is_being_read = place && place->member.has_rest;
    archive->has_ended |= !place;
    if (!place)
        return NULL;
    place->archive = archive;
    *(archive->first ? &archive->last->next : &archive->first) = place;
    archive->last = place;
    count_bytes(all, place, member_bytes(&place->member), !place->member.is_job);
    if (!place->member.is_job)
        return NULL;
    archive->pictures++;
    guess_jobs_left(all, archive);
    return &place->member.job;
}

static bool is_writable(const Place *place) {
    return place && place->is_ready;
}

// After a failure the members are only freed.
static void write_member(Archives *all, OpenArchive *archive) {
    Place *place = archive->first;
    Member *member = &place->member;
    Repack *repack = &archive->repack;
    archive->first = place->next;
    archive->is_being_written = true;
    bool is_wanted = archive->write_error.status == STATUS_OK, is_last = !is_writable(archive->first);
    pthread_mutex_unlock(&all->lock);
    Error error;
    bool has_failed =
        is_wanted && !(repack_write(repack, member, &error) && (!is_last || repack_pause(repack, &error)));
    bool has_parcel = !has_failed && member->parcel.body.size > 0;
    if (has_parcel) {
        pthread_mutex_lock(&all->lock);
        archive->is_being_written = false;
        pthread_cond_signal(&all->changed);
        pthread_mutex_unlock(&all->lock);
        has_failed = !parcel_deliver(&repack->writer.parcels, &member->parcel, &error);
    }
    member_free(member);
    pthread_mutex_lock(&all->lock);
    if (has_failed) {
        archive->write_error = error;
        archive->has_ended = true;
    }
    if (!has_parcel)
        archive->is_being_written = false;
    if (member->has_rest)
        archive->is_being_read = false;
    count_bytes(all, place, 0, true);
    free(place);
    pthread_cond_signal(&all->changed);
}

static bool wait_for_change(Archives *all, double patience_ms) {
    struct timespec until;
    clock_gettime(CLOCK_MONOTONIC, &until);
    long nanoseconds = until.tv_nsec + (long)(patience_ms * 1e6);
    until = (struct timespec){until.tv_sec + nanoseconds / 1000000000, nanoseconds % 1000000000};
    return pthread_cond_timedwait(&all->changed, &all->lock, &until) != ETIMEDOUT;
}

static Draw take_step(Archives *all, const Room *room, Job **job) {
    OpenArchive *to_read = NULL;
    for (OpenArchive *archive = all->open; archive; archive = archive->next) {
        if (!archive->is_being_written && is_writable(archive->first)) {
            write_member(all, archive);
            return DRAW_MADE;
        }
        if (archive->has_ended && !archive->is_being_read && archive->held_bytes == 0) {
            end_archive(all, archive);
            return DRAW_MADE;
        }
        if (!archive->has_ended && !archive->is_being_read &&
            (!to_read || archive->held_bytes < to_read->held_bytes))
            to_read = archive;
    }
    bool has_room = all->held_bytes <= room->held_bytes && all->ready_bytes <= room->ready_bytes;
    bool has_items = all->next_item < all->batch->count;
    if (has_room && has_items && all->active < MIN((size_t)all->batch->threads, MAX_OPEN))
        open_next(all);
    else if (has_room && to_read)
        *job = read_member(all, to_read);
    else if (!has_items && all->active == 0)
        return DRAW_END;
    else if (!wait_for_change(all, room->patience_ms))
        return DRAW_LATER;
    return DRAW_MADE;
}

static Draw draw(void *context, const Room *room, Job **job) {
    Archives *all = context;
    pthread_mutex_lock(&all->lock);
    Draw result = take_step(all, room, job);
    pthread_mutex_unlock(&all->lock);
    return result;
}

// The writing is left for the next draw: this worker may hold a place on the GPU.
static void close_member(void *context, Job *job, const Report *report) {
    Archives *all = context;
    Place *place = (Place *)job;
    member_take_report(&place->member, report);
    pthread_mutex_lock(&all->lock);
    count_bytes(all, place, member_bytes(&place->member), true);
    pthread_cond_signal(&all->changed);
    pthread_mutex_unlock(&all->lock);
}

static size_t jobs_left(void *context) {
    const Archives *all = context;
    return all->jobs_left;
}

bool archive_batch_run(const Batch *batch, size_t archives, BatchSummary *summary, Error *error) {
    Archives all = {.batch = batch,
                    .lock = PTHREAD_MUTEX_INITIALIZER,
                    .next_item = batch->count - archives,
                    .jobs_left = MANY_JOBS};
    pthread_condattr_t monotonic;
    pthread_condattr_init(&monotonic);
    pthread_condattr_setclock(&monotonic, CLOCK_MONOTONIC);
    pthread_cond_init(&all.changed, &monotonic);
    Batch with_members = *batch;
    with_members.count -= archives;
    with_members.stream = archives > 0 ? &(Stream){draw, close_member, jobs_left, &all} : NULL;
    return batch_run(&with_members, summary, error);
}
