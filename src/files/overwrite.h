// Which existing files an output may replace.
#pragma once

#include "files/path.h"
#include "files/plan.h"
#include "io/source.h"

#include <pthread.h>
#include <stdatomic.h>
#include <sys/stat.h>

// No output of a batch may replace its inputs, or the outputs that it has written. These protected files are
// found by identity, since links and case-blind file systems give one file several names. Any thread may
// call.

// Of a file with several, the last counts.
typedef enum {
    ROLE_NONE,
    ROLE_RESULT, // an input that a resumed run takes for the result of another
    ROLE_INPUT,
    ROLE_OUTPUT,
} Role;

// The inputs, of all shards, are examined on the first question, which comes only when an output exists
// already.
typedef struct {
    const Plan *plan; // or NULL
    // Most batches never ask, and sorting each output in would make their threads queue for the lock.
    struct Name *_Atomic newcomers;
    pthread_mutex_t lock; // guards the next two
    void *tree;           // by identity; each node lists the names under which it was met
    bool has_inputs;
    atomic_bool incomplete; // memory ran out, so every file counts as an output, which loses nothing
} ProtectedFiles;

ProtectedFiles protected_files_of(const Plan *plan);
// Adds an output before it gets its name, so that no thread can meet it unprotected.
void protected_files_add_output(ProtectedFiles *files, const char *path, const struct stat *file);
void protected_files_add(ProtectedFiles *files, const char *input);

// For the questions, `file` is the status of `path`.

// This does not examine the inputs.
bool protected_files_have_output(ProtectedFiles *files, const char *path, const struct stat *file);
// Being the input named `own_input`, which may be NULL, does not count.
Role protected_files_role(ProtectedFiles *files, const char *path, const struct stat *file,
                          const char *own_input);
void protected_files_free(ProtectedFiles *files);

// The rules for one output.

typedef struct {
    bool force;
    Source *input;                   // the file that is being converted; NULL if there is none
    const char *input_path;          // its name
    ProtectedFiles *protected_files; // or NULL
    bool spares_originals;           // not even force lets an original go: to keep one is a refusal
    bool is_archive;                 // it replaces nothing unless forced, and never its input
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
