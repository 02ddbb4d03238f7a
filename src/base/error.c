#include "base/error.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

void error_set(Error *error, Status status, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(error->message, sizeof error->message, format, arguments);
    va_end(arguments);
    error->status = status;
    error->advice = ADVICE_NONE;
    error->refused = false;
    error->path = NULL;
}

void error_set_errno(Error *error, const char *action) {
    // glibc's and musl's strerror are safe among threads, while their strerror_r differ in what they return.
    error_set(error, STATUS_FILE, "%s: %s", action, strerror(errno));
}
