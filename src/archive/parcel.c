#include "archive/parcel.h"

#include <errno.h>
#include <linux/magic.h>
#include <sys/mman.h>
#include <sys/vfs.h>
#include <unistd.h>

#ifndef MADV_POPULATE_WRITE
#define MADV_POPULATE_WRITE 23 // since Linux 5.14; older ones refuse it
#endif
#ifndef MADV_COLLAPSE
#define MADV_COLLAPSE 25 // likewise since 6.1
#endif

// Only addresses, taken once: each mmap and munmap would stop all other threads' page faults.
static const uint64_t MAPPED_BYTES = (uint64_t)1 << 38;

enum {
    GROWTH_BYTES = 256 << 20,
    HUGE_PAGE_BYTES = 2 << 20,
    STRETCH_BYTES = 8 << 20, // pages are made and dropped by the stretch, since that interrupts every core
    LEAD_BYTES = 64 << 20,   // so far ahead of the writing
};

static bool fail_to_write(const ParcelFile *file, Error *error) {
    error_set_errno(error, "cannot write");
    error->path = file->sink->label;
    return false;
}

void parcel_file_open(ParcelFile *file, Sink *sink) {
    struct statfs system;
    if (!sink->ops || sink->is_stream || fstatfs(sink->fd, &system) != 0 || system.f_type != TMPFS_MAGIC)
        return;
    // Huge pages need the file's start on a boundary of theirs.
    uint8_t *room = mmap(NULL, MAPPED_BYTES + HUGE_PAGE_BYTES, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (room == MAP_FAILED)
        return;
    file->sink = sink;
    file->room = room;
    void *mapping = mmap(room + -(uintptr_t)room % HUGE_PAGE_BYTES, MAPPED_BYTES, PROT_READ | PROT_WRITE,
                         MAP_SHARED | MAP_FIXED, sink->fd, 0);
    file->mapping = mapping == MAP_FAILED ? NULL : mapping;
}

bool parcel_file_finish(const ParcelFile *file, Error *error) {
    return !file->mapping || ftruncate(file->sink->fd, lseek(file->sink->fd, 0, SEEK_CUR)) == 0 ||
           fail_to_write(file, error);
}

void parcel_file_close(ParcelFile *file) {
    if (file->room)
        munmap(file->room, MAPPED_BYTES + HUGE_PAGE_BYTES);
}

bool parcel_set_aside(ParcelFile *file, Parcel *parcel, Error *error) {
    size_t size = parcel->head.size + parcel->body.size;
    off_t position = lseek(file->sink->fd, (off_t)size, SEEK_CUR);
    if (position < 0)
        return fail_to_write(file, error);
    uint64_t end = (uint64_t)position;
    // This fails near a limit on the file's size, which the archive itself may yet keep to.
    if (end + LEAD_BYTES > file->mappable && ftruncate(file->sink->fd, position + GROWTH_BYTES) == 0)
        file->mappable = end + GROWTH_BYTES;
    parcel->offset = end - size;
    parcel->can_be_mapped = end + LEAD_BYTES <= MIN(file->mappable, MAPPED_BYTES);
    return true;
}

// The pages are asked for first, so that a full file system is an error and not SIGBUS.
static bool copy_through_mapping(const ParcelFile *file, const Parcel *parcel) {
    size_t lead = parcel->offset % (size_t)sysconf(_SC_PAGESIZE),
           size = lead + parcel->head.size + parcel->body.size;
    uint8_t *at = file->mapping + parcel->offset;
    if (madvise(at - lead, size, MADV_POPULATE_WRITE) != 0)
        return false;
    if (parcel->head.size > 0)
        memcpy(at, parcel->head.data, parcel->head.size);
    memcpy(at + parcel->head.size, parcel->body.data, parcel->body.size);
    return true;
}

// Pages ahead of the writing may turn out to lie past the archive's end. They must not take the room that
// parcels on their way still need, this archive's or another's.
static bool has_room_to_spare(const ParcelFile *file) {
    static const uint64_t SPARE_BYTES = (uint64_t)2 << 30; // all that a batch may hold
    struct statfs system;
    return fstatfs(file->sink->fd, &system) == 0 && system.f_bavail * (uint64_t)system.f_bsize >= SPARE_BYTES;
}

// The stretch before `end` becomes huge pages. Each needs one small page to start from.
static void make_huge_pages(ParcelFile *file, uint64_t end) {
    uint8_t *stretch = file->mapping + end - STRETCH_BYTES;
    for (size_t at = 0; at < STRETCH_BYTES; at += HUGE_PAGE_BYTES)
        madvise(stretch + at, 1, MADV_POPULATE_WRITE);
    if (madvise(stretch, STRETCH_BYTES, MADV_COLLAPSE) != 0 && errno != EAGAIN)
        file->lacks_huge_pages = true;
}

// A parcel that ends a stretch prepares one ahead, once the file is long enough that the last few will be a
// small waste. And it lets the pages around leave this process; they stay in the file.
static void tend_pages(ParcelFile *file, const Parcel *parcel) {
    uint64_t end = (parcel->offset + parcel->head.size + parcel->body.size) / STRETCH_BYTES * STRETCH_BYTES;
    if (end <= parcel->offset || !parcel->can_be_mapped)
        return;
    if (end >= GROWTH_BYTES && !file->lacks_huge_pages && has_room_to_spare(file))
        make_huge_pages(file, end + LEAD_BYTES);
    uint64_t start = parcel->offset / STRETCH_BYTES * STRETCH_BYTES;
    start -= MIN(start, LEAD_BYTES);
    madvise(file->mapping + start, end + LEAD_BYTES - start, MADV_DONTNEED);
}

static bool write_at(const ParcelFile *file, Span bytes, uint64_t offset, Error *error) {
    for (size_t done = 0; done < bytes.size;) {
        ssize_t count = pwrite(file->sink->fd, bytes.data + done, bytes.size - done, (off_t)(offset + done));
        if (count < 0)
            return fail_to_write(file, error);
        done += (size_t)count;
    }
    return true;
}

bool parcel_deliver(ParcelFile *file, const Parcel *parcel, Error *error) {
    bool is_taken = atomic_exchange(&file->is_in_write, true);
    bool written = (is_taken && parcel->can_be_mapped && copy_through_mapping(file, parcel)) ||
                   (write_at(file, buffer_span(&parcel->head), parcel->offset, error) &&
                    write_at(file, parcel->body, parcel->offset + parcel->head.size, error));
    if (!is_taken)
        file->is_in_write = false;
    tend_pages(file, parcel);
    return written;
}
