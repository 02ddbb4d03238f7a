// What the user should hear about a file that was converted all the same.
#pragma once

#include "base/error.h"

// A file has at most one warning of each kind.
typedef enum {
    WARNING_PASSED_OVER,
    WARNING_LONG_NAME,
    WARNING_ANIMATED,
    WARNING_JOINED,
    WARNING_EXTRAS, // views, clips and layers; of interest only where the output replaces the input
    WARNING_UNREAD_BYTES,
    WARNING_FLAWED_ENDING,
    WARNING_SURPLUS_DATA,
    WARNING_PLACE_ON_MAP,
    WARNING_PROFILE,
    WARNING_HDR,
    WARNING_METADATA_LIMIT,
    WARNING_METADATA_DROPPED,
    WARNING_COUNT,
} WarningKind;

typedef struct {
    Advice advice;
    char message[256]; // empty if there is none
} Warning;

// All zeros is none. Plain data, for one thread at a time.
typedef struct {
    bool strict; // what warn_or_fail would record is an error
    Warning of[WARNING_COUNT];
} Warnings;

// Records a warning, unless the file has one of that kind already.
void warn(Warnings *warnings, WarningKind kind, Advice advice, const char *format, ...)
    __attribute__((format(printf, 4, 5)));

// The same for a flaw that a strict user does not accept, and for whom this fails.
bool warn_or_fail(Warnings *warnings, WarningKind kind, Error *error, const char *format, ...)
    __attribute__((format(printf, 4, 5)));

static inline bool has_warning(const Warnings *warnings, WarningKind kind) {
    return warnings->of[kind].message[0] != '\0';
}

bool has_warnings(const Warnings *warnings);
