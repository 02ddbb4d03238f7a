#include "convert/guard.h"

#include "io/path.h"

#include <stdlib.h>
#include <unistd.h>

static bool header_says_colour(const char *path, bool *colour) {
    Input old;
    Error unused;
    if (!input_open(&old, path, &unused))
        return false;
    bool known = format_says_colour(&old, colour, &unused);
    input_close(&old);
    return known;
}

// Why the existing output is precious, or NULL.
static const char *reason_to_keep(const Task *task, const struct stat *input, const Output *output) {
    bool colour;
    if (same_file(input, &output->old))
        return "is the input itself";
    if (!header_says_colour(output->target, &colour))
        return "cannot be read, and may be an original";
    if (colour)
        return "is a colour picture, probably an original";
    if (task->is_other_input && task->is_other_input(task->context, &output->old))
        return "is one of the inputs";
    return access(output->target, W_OK) == 0 ? NULL : "is write-protected";
}

static bool make_folder_of(const char *path, Error *error) {
    char *folder = path_folder(path);
    bool made = folder ? path_make_folders(folder, error) : FAIL_MEMORY(error);
    free(folder);
    error->path = path;
    return made;
}

bool open_guarded_output(const Task *task, const struct stat *input, Output *output, Error *error) {
    if ((task->make_folders && !make_folder_of(task->output, error)) ||
        !output_open(output, task->output, error))
        return false;
    const char *reason = output->replaces ? reason_to_keep(task, input, output) : NULL;
    output->sync = reason;
    if (!reason || task->options->force)
        return true;
    error_set(error, STATUS_FILE, "%s; use -f to replace it", reason);
    error->path = task->output;
    return false;
}
