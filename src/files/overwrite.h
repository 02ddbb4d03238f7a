// Which existing files an output may replace.
#pragma once

#include "files/path.h"
#include "files/protected.h"
#include "io/source.h"

typedef struct {
    bool force;
    Source *input;                   // the file that is being converted; NULL if there is none
    const char *input_path;          // its name
    ProtectedFiles *protected_files; // or NULL
    bool spares_originals;           // not even force lets an original go: to keep one is a refusal
} OverwriteRules;

static inline bool overwrite_is_input(const OverwriteRules *rules, const struct stat *file) {
    return rules->input && same_file(&rules->input->status, file);
}

// Fails if `old`, the file at `path`, is protected or, unless forced, may be somebody's original: the input,
// a picture that cugray cannot have written, or a write-protected file. `*precious` says that only force lets
// it go.
bool overwrite_check_file(const OverwriteRules *rules, const char *path, const struct stat *old,
                          bool *precious, Error *error);
// Fails if the stream leads into the input.
bool overwrite_check_stream(const OverwriteRules *rules, int fd, Error *error);
