// Writes an archive. Any sink will do, since it goes back to nothing. One thread at a time.
#pragma once

#include "archive/gzip.h"
#include "archive/kind.h"
#include "archive/library.h"
#include "archive/parcel.h"

// Set the first part, and leave the rest zero. It must not move while it is open.
typedef struct {
    Sink *sink; // open
    ArchiveKind kind;

    ParcelFile parcels; // where parcels are delivered

    // The rest is writer.c's.
    struct archive *archive;
    GzipWriter *gzip;
    Buffer pending; // small pieces, which are written together
    uint64_t size;  // so far, before gzip
    Error failure;  // of the callback, which from then on writes nothing
    Parcel *parcel; // which the callback may fill, if it is given just `body`
    Span body;
} ArchiveWriter;

// Call archive_writer_close whatever the result.
bool archive_writer_open(ArchiveWriter *writer, Error *error);

// Starts a member, whose data must follow. In a zip it is deflated if `packs`.
bool archive_writer_begin(ArchiveWriter *writer, struct archive_entry *entry, bool packs, Error *error);
// It may leave the bytes to be delivered in `parcel`, unless that is NULL.
bool archive_writer_add(ArchiveWriter *writer, Span bytes, Parcel *parcel, Error *error);
// Passes on what has been gathered, for a reader that waits at the other end.
bool archive_writer_flush(ArchiveWriter *writer, Error *error);

// Writes the end marker, and for a zip the comment.
bool archive_writer_finish(ArchiveWriter *writer, Span comment, Error *error);
// Writes nothing more.
void archive_writer_close(ArchiveWriter *writer);
