// Lets several workers write one tar at once, where it is a file in memory (tmpfs).
//
// Linux lets only one thread at a time write() to a file, at 2 to 3 GB/s. That keeps a disk busy, but is a
// fraction of what a GPU makes. So the worker whose turn it is only sets a member's place aside, and copies
// the bytes there after it has passed the turn on. If another is in write() just then, it copies through a
// mapping, which costs twice as much but takes no such lock. Adding a page to the file takes another, so a
// long file gets huge pages.
#pragma once

#include "io/sink.h"

#include <stdatomic.h>

// All zeros takes no parcels.
typedef struct {
    Sink *sink;
    uint8_t *room, *mapping; // the mapping lies within the room
    uint64_t mappable;       // the file has been made so long, ahead of its contents
    atomic_bool is_in_write, lacks_huge_pages;
} ParcelFile;

typedef struct {
    Buffer head; // owned
    Span body;   // borrowed; empty if there is no parcel
    uint64_t offset;
    bool can_be_mapped;
} Parcel;

// Leaves `file` as it is unless the sink, which is open, suits.
void parcel_file_open(ParcelFile *file, Sink *sink);
// After all parcels have been delivered: cuts the file to what has been written.
bool parcel_file_finish(const ParcelFile *file, Error *error);
void parcel_file_close(ParcelFile *file);

// In the place of writing the parcel's head and body to the sink.
bool parcel_set_aside(ParcelFile *file, Parcel *parcel, Error *error);
// Any thread may call this.
bool parcel_deliver(ParcelFile *file, const Parcel *parcel, Error *error);
