// Reads an archive's members in order, and notices the damage that libarchive lets pass. One thread at a
// time.
#pragma once

#include "archive/gzip.h"
#include "archive/kind.h"
#include "archive/library.h"

// Set the first part, and leave the rest zero. It must not move while it is open.
typedef struct {
    Source *source;
    ArchiveKind kind;

    uint64_t offset; // how far the source has been read
    Buffer comment;  // a zip's
    bool lacks_end;  // a tar has ended without its end blocks

    // The rest is reader.c's.
    struct archive *archive;
    GzipReader *gzip;
    Error failure;         // of a callback
    size_t read_ahead;     // grows while nothing is skipped
    bool has_run_dry;      // libarchive has asked for more than there is
    uint64_t tar_bytes;    // given to libarchive, or skipped
    uint64_t nonzero_end;  // among those that were given
    uint64_t unread;       // of the current member's stated size
    uint32_t zip_unlisted; // the count that the zip states, less the members met
    uint64_t zip_size;     // less the comment: libarchive would not look past a long one
    bool zip_is_counted, is_empty;
} ArchiveReader;

// Call archive_reader_close whatever the result.
bool archive_reader_open(ArchiveReader *reader, Error *error);
void archive_reader_close(ArchiveReader *reader);

// Fills `entry` with the next member's header. At the end it checks all that is left of the input instead.
bool archive_reader_next(ArchiveReader *reader, struct archive_entry *entry, bool *has_ended, Error *error);

// These are about the current member. What is not read of it is skipped.

// Appends up to `most` more of its bytes. Once none is unread, its size and checksum have been checked.
bool archive_reader_read(ArchiveReader *reader, size_t most, Buffer *into, Error *error);
// If it lies as it is in a file, makes it a source of its own, which any thread may read at any time.
bool archive_reader_lend(ArchiveReader *reader, struct archive_entry *entry, Source *member);
// Whether a zip has it compressed.
bool archive_reader_is_packed(const ArchiveReader *reader);
// About how much of the source it and those before it take; more than 0.
uint64_t archive_reader_position(const ArchiveReader *reader);
