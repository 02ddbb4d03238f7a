// How failures travel: a function returns false and fills the caller's Error. Nothing here prints or exits.
#pragma once

#include <stdbool.h>

// The values are the exit codes.
typedef enum {
    STATUS_OK = 0,
    STATUS_FILE = 1,
    STATUS_USAGE = 2,
    STATUS_GPU = 3,
    STATUS_DIFFERENT = 4,
} Status;

// What the user could do next, where that takes an option. Only src/cli knows how options are spelled.
typedef enum {
    ADVICE_NONE,
    ADVICE_FORCE,
    ADVICE_FORCE_IN_PLACE,
    ADVICE_CONVERT_FOLDER,
    ADVICE_NUL_SEPARATED,
    ADVICE_RAISE_PIXEL_LIMIT,
    ADVICE_FORMAT_WITH_FRAMES,
    ADVICE_DEFAULT_CODEC,
    ADVICE_STB_SIZE_LIMIT,
    ADVICE_LIST_DEVICES,
    ADVICE_USE_CPU,
    ADVICE_NOT_STRICT,
    ADVICE_TO_SRGB,
    ADVICE_WRITE_TO_STDOUT,
    ADVICE_COUNT,
} Advice;

typedef struct {
    Status status;
    Advice advice;
    bool refused; // nothing is known to be wrong with the file: cugray declines its kind, or this use of it
    const char *path; // the file at fault when that is not the input; borrowed
    char message[320];
} Error;

void error_set(Error *error, Status status, const char *format, ...) __attribute__((format(printf, 3, 4)));

// Says "ACTION: " and the text of errno.
void error_set_errno(Error *error, const char *action);

// Macros, so that the compiler and the analyser see that the result is false.
#define FAIL_AS(error, status, ...) (error_set(error, status, __VA_ARGS__), false)
#define FAIL(error, ...) FAIL_AS(error, STATUS_FILE, __VA_ARGS__)
#define FAIL_ADVISING(error, next, ...)                                                                      \
    (error_set(error, STATUS_FILE, __VA_ARGS__), (error)->advice = (next), false)
#define FAIL_REFUSED(error, next, ...)                                                                       \
    ((void)FAIL_ADVISING(error, next, __VA_ARGS__), (error)->refused = true, false)
#define FAIL_USAGE(error, ...) FAIL_AS(error, STATUS_USAGE, __VA_ARGS__)
#define FAIL_ERRNO(error, action) (error_set_errno(error, action), false)
#define FAIL_MEMORY(error) FAIL(error, "out of memory")
#define FAIL_CUT_SHORT(error) FAIL(error, "the file is cut short (truncated)")
