// Finds a batch's inputs: the pictures under a folder, in the order of their names, and the paths in a list.
#include "files/input.h"
#include "files/path.h"
#include "files/plan.h"

#include <dirent.h>
#include <errno.h>
#include <stdlib.h>

// Folders.

static int is_visible(const struct dirent *entry) {
    return entry->d_name[0] != '.';
}

static int by_name(const struct dirent **a, const struct dirent **b) {
    return strcmp((*a)->d_name, (*b)->d_name);
}

// DT_DIR, DT_REG, or DT_UNKNOWN for what is passed over: links to folders, and FIFOs and devices, which could
// block. A broken link counts as a file, so that it is reported.
static int kind_of(const char *path, int listed) {
    struct stat status;
    if (listed == DT_DIR || listed == DT_REG)
        return listed;
    if (lstat(path, &status) == 0 && S_ISDIR(status.st_mode))
        return DT_DIR;
    return stat(path, &status) != 0 || S_ISREG(status.st_mode) ? DT_REG : DT_UNKNOWN;
}

static bool visit_file(Plan *plan, const char *path, const char *below, Error *error) {
    const char *extension = path_extension(path);
    const Codec *codec = codec_of_extension(extension).codec;
    if (codec && codec_is_input(codec)) {
        PlanItem item = {.format = output_format(codec, plan->rules.format),
                         .optional = extension_is_optional(extension)};
        return plan_add_file(plan, item, path, below, error);
    }
    const char *format = codec ? codec->name : content_kind(path).name;
    return !format || plan_add_stray(plan, path, format, error);
}

// NOLINTBEGIN(misc-no-recursion): the depth is bounded by the longest path that the system opens
static bool add_folder(Plan *plan, const char *folder, const char *below, Error *error);

static bool visit(Plan *plan, const char *path, const char *below, int listed, Error *error) {
    int kind = kind_of(path, listed);
    if (kind == DT_DIR)
        return add_folder(plan, path, below, error);
    return kind != DT_REG || visit_file(plan, path, below, error);
}

static bool visit_entry(Plan *plan, const char *folder, const char *below, const struct dirent *entry,
                        Error *error) {
    char *path = path_join(folder, entry->d_name), *path_below = path_join(below, entry->d_name);
    bool visited =
        path && path_below ? visit(plan, path, path_below, entry->d_type, error) : FAIL_MEMORY(error);
    free(path);
    free(path_below);
    return visited;
}

static bool walk(Plan *plan, const char *folder, const char *below, Error *error) {
    struct dirent **entries;
    int count = scandir(folder, &entries, is_visible, by_name);
    if (count < 0)
        return plan_add_file(plan, (PlanItem){.fate = FATE_UNREADABLE_FOLDER, .cause = errno}, folder, below,
                             error);
    bool walked = true;
    for (int k = 0; k < count; k++) {
        walked = walked && visit_entry(plan, folder, below, entries[k], error);
        free(entries[k]);
    }
    free(entries);
    return walked;
}

// Adds all pictures under a folder, unless it is the output folder.
static bool add_folder(Plan *plan, const char *folder, const char *below, Error *error) {
    // The second time, `cugray -o gray *` names its own outputs.
    if (path_is_same(plan->rules.folder, folder)) {
        plan->left_out_folder = true;
        return true;
    }
    return (plan->rules.diff_folder && path_is_same(plan->rules.diff_folder, folder)) ||
           walk(plan, folder, below, error);
}
// NOLINTEND(misc-no-recursion)

static PlanItem item_named_by_user(const Plan *plan, const char *path) {
    if (path_is_named_archive(path))
        return (PlanItem){.is_archive = true};
    return (PlanItem){.format = output_format_of_file(path, plan->rules.format)};
}

bool plan_add_argument(Plan *plan, const char *path, bool alone, Error *error) {
    if (!path_is_folder(path))
        return plan_add_file(plan, item_named_by_user(plan, path), path, path_name(path), error);
    return alone ? walk(plan, path, "", error) : add_folder(plan, path, "", error);
}

// Lists.

// Copies a path without empty and "." parts, so that one output has one spelling. False if it has a "..".
static bool normalise(const char *path, char *below) {
    bool stays_inside = true;
    char *end = below;
    for (size_t length; *(path += strspn(path, "/")); path += length) {
        length = strcspn(path, "/");
        stays_inside &= !(length == 2 && path[0] == '.' && path[1] == '.');
        if (length == 1 && path[0] == '.')
            continue;
        if (end > below)
            *end++ = '/';
        end = mempcpy(end, path, length);
    }
    *end = '\0';
    return stays_inside;
}

static bool is_blank(int character) {
    return character == ' ' || character == '\t';
}

// Quotes and blanks are part of a name, but if there is no such file they are the likely reason.
static Fate fate_of_spelling(const char *path) {
    char first = path[0], last = path[strlen(path) - 1];
    bool padded = is_blank(first) || is_blank(last),
         quoted = first == last && (first == '"' || first == '\'');
    struct stat unused;
    if ((!padded && !quoted) || lstat(path, &unused) == 0 || errno != ENOENT)
        return FATE_CONVERT;
    return quoted ? FATE_QUOTED : FATE_PADDED;
}

static bool add_path(Plan *plan, const char *path, char *below, Error *error) {
    if (!normalise(path, below))
        return plan_add_file(plan, (PlanItem){.format = plan->rules.format, .fate = FATE_LEAVES_FOLDER}, path,
                             below, error);
    // A name like a picture's is taken for a file, which spares a long list a million calls to stat. That
    // goes only for the extensions that it always has: a folder called scans.tif must still be walked.
    if (extension_is_optional(path_extension(path)) && path_is_folder(path))
        return add_folder(plan, path, below, error);
    PlanItem item = item_named_by_user(plan, path);
    item.fate = fate_of_spelling(path);
    return plan_add_file(plan, item, path, below, error);
}

static size_t count_blanks(const uint8_t *line, size_t length) {
    size_t count = 0;
    while (count < length && is_blank(line[count]))
        count++;
    return count;
}

// Whether the bytes of a path have NULs between them: a dot or slash, and then three more characters.
static bool spells_out_path(Span list) {
    enum { LETTERS = 4 };
    for (size_t at = 0, letters = 0; at < list.size; at += letters ? 2 : 1) {
        uint8_t byte = list.data[at];
        bool stands_alone = byte != 0 && (at + 1 == list.size || list.data[at + 1] == 0) &&
                            (at == 0 || list.data[at - 1] == 0);
        letters = stands_alone && (letters || byte == '.' || byte == '/') ? letters + 1 : 0;
        if (letters == LETTERS)
            return true;
    }
    return false;
}

// Taken for NUL-separated paths, each of its characters would be one, "/" included. Without a byte order
// mark, a line end between NUL bytes gives it away, or a path's letters do.
static bool is_utf16(Span list) {
    return span_has(list, 0, "\xFF\xFE", 2) || span_has(list, 0, "\xFE\xFF", 2) ||
           (list.size > 0 && memmem(list.data, list.size, "\0\n\0", 3)) || spells_out_path(list);
}

static bool add_entry(Plan *plan, const uint8_t *entry, size_t length, Error *error) {
    char *path = malloc(2 * (length + 1));
    if (!path)
        return FAIL_MEMORY(error);
    *(char *)mempcpy(path, entry, length) = '\0';
    bool added = add_path(plan, path, path + length + 1, error);
    free(path);
    return added;
}

bool plan_add_list(Plan *plan, Span list, bool nul_separated, Error *error) {
    if (is_utf16(list))
        return FAIL(error, "the list is in UTF-16; save it as UTF-8");
    if (!nul_separated && list.size > 0 && memchr(list.data, '\0', list.size))
        return FAIL_ADVISING(error, ADVICE_NUL_SEPARATED, "the list has NUL bytes");
    size_t at = !nul_separated && span_has(list, 0, "\xEF\xBB\xBF", 3) ? 3 : 0;
    while (at < list.size) {
        const uint8_t *entry = list.data + at,
                      *end = memchr(entry, nul_separated ? '\0' : '\n', list.size - at);
        size_t length = end ? (size_t)(end - entry) : list.size - at;
        at += length + 1;
        if (!nul_separated && length > 0 && entry[length - 1] == '\r')
            length--;
        bool is_empty = length == (nul_separated ? 0 : count_blanks(entry, length));
        if (!is_empty && !add_entry(plan, entry, length, error))
            return false;
    }
    return true;
}

// Expected pictures whose input has gone.

static int by_text(const void *first, const void *second) {
    return strcmp(*(const char *const *)first, *(const char *const *)second);
}

bool find_orphans(const Plan *plan, const char *inputs, void (*on_orphan)(void *context, const char *path),
                  void *context, Error *error) {
    size_t count = plan_size_of_all_shards(plan);
    const char **outputs = malloc((count + 1) * sizeof *outputs);
    if (!outputs)
        return FAIL_MEMORY(error);
    for (size_t k = 0; k < count; k++)
        outputs[k] = plan_items(plan)[k].output;
    qsort(outputs, count, sizeof *outputs, by_text);
    // The same walk the other way round, which leaves out the inputs if they lie among the expected pictures.
    Plan found = {.rules = {.folder = inputs, .diff_folder = plan->rules.diff_folder}};
    bool walked =
        !path_is_folder(plan->rules.folder) || plan_add_argument(&found, plan->rules.folder, true, error);
    for (size_t k = 0; walked && k < plan_size_of_all_shards(&found); k++) {
        const PlanItem *picture = &plan_items(&found)[k];
        if (picture->fate == FATE_CONVERT &&
            !bsearch(&picture->input, outputs, count, sizeof *outputs, by_text))
            on_orphan(context, picture->input);
    }
    for (size_t k = 0; walked && k < plan_stray_count(&found); k++)
        on_orphan(context, plan_strays(&found)[k].path);
    plan_free(&found);
    free(outputs);
    return walked;
}
