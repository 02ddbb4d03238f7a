// The writing of a long tar in memory, whose pages are made ahead of it.
#include "archive/parcel.h"
#include "base/threads.h"

#include <criterion/criterion.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

enum { PARCELS = 250, BODY_BYTES = 400001, THREADS = 4 };

typedef struct {
    ParcelFile file;
    Parcel parcels[PARCELS];
    atomic_int next, delivered;
} Post;

static void deliver(void *context, int worker) {
    (void)worker;
    Post *post = context;
    Error error;
    for (int k; (k = post->next++) < PARCELS;)
        post->delivered += parcel_deliver(&post->file, &post->parcels[k], &error);
}

Test(parcels, a_long_file_gets_every_byte_and_keeps_no_page_past_its_end) {
    static const SinkOps ops = {0};
    static Post post;
    static uint8_t bytes[BODY_BYTES + PARCELS], found[BODY_BYTES];
    for (size_t k = 0; k < sizeof bytes; k++)
        bytes[k] = (uint8_t)(1 + k % 251);
    Sink sink = {.ops = &ops, .fd = memfd_create("tar", 0)};
    off_t start = lseek(sink.fd, 300000000, SEEK_SET), written = (off_t)PARCELS * BODY_BYTES;
    Error error;
    parcel_file_open(&post.file, &sink);
    cr_assert_not_null(post.file.mapping);
    for (size_t k = 0; k < PARCELS; k++) {
        post.parcels[k].body = (Span){bytes + k, BODY_BYTES};
        cr_assert(parcel_set_aside(&post.file, &post.parcels[k], &error));
    }
    threads_run(THREADS, deliver, &post);
    cr_assert(post.delivered == PARCELS && parcel_file_finish(&post.file, &error));
    parcel_file_close(&post.file);

    struct stat status;
    cr_assert(fstat(sink.fd, &status) == 0 && status.st_size == start + written);
    cr_assert_leq(status.st_blocks * 512, written + (4 << 20));
    for (off_t k = 0; k < PARCELS; k++)
        cr_assert(pread(sink.fd, found, BODY_BYTES, start + k * BODY_BYTES) == BODY_BYTES &&
                      memcmp(found, bytes + k, BODY_BYTES) == 0,
                  "parcel %d", (int)k);
    close(sink.fd);
}
