// One archive on its way to another: members are read, converted by whoever takes their jobs, and written in
// the order in which they were read. One thread may read while another writes.
#pragma once

#include "archive/names.h"
#include "archive/reader.h"
#include "archive/writer.h"
#include "convert/job.h"

// The scheduler knows it by its first member.
typedef struct Member {
    Job job;
    bool is_job;   // it must be run, and end with member_take_report, before it is written
    bool has_rest; // too large to hold: writing it reads the rest, so no other may be read until then
    Parcel parcel; // what writing it has left to be delivered

    // The rest is repack.c's.
    struct archive_entry *entry;
    MemberRule rule;
    bool is_packed;
    const char *stray; // the format of a picture that a walk would not take
    Buffer bytes;
    Options options;
    Source source;
    Sink sink;
    Report report;
} Member;

// What it holds, or will before its job is done, as far as can be told.
size_t member_bytes(const Member *member);
void member_take_report(Member *member, const Report *report);
void member_free(Member *member);

enum { MAX_STRAY_FORMATS = 8 };

// Set the first part, and leave the rest zero. It must not move while it is open.
typedef struct {
    Job *job; // the archive's own source, sink and options
    // Hears about members, in their order.
    void (*tell)(void *context, Job *job, const Report *report);
    void *context;

    ArchiveReader reader;
    ArchiveWriter writer;
    MemberNames names;
    Buffer name;
    struct {
        const char *format;
        size_t count;
    } strays[MAX_STRAY_FORMATS]; // the last takes all further formats
} Repack;

// Call repack_close whatever the result.
bool repack_open(Repack *repack, Error *error);

// Fills a member that is all zeros, and must not move from then on. Free it whatever the result.
bool repack_read(Repack *repack, Member *member, bool *has_ended, Error *error);
// A member that has failed is only reported. This fails if the archive as a whole does.
bool repack_write(Repack *repack, Member *member, Error *error);
// For when no member is ready: lets a pipe have what has been written.
bool repack_pause(Repack *repack, Error *error);

// Ends the archive and commits the sink.
bool repack_finish(Repack *repack, Warnings *warnings, Error *error);
void repack_close(Repack *repack);
