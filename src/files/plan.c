#include "files/plan.h"

#include "files/input.h"
#include "files/path.h"

#include <errno.h>
#include <isa-l/crc.h>
#include <stdlib.h>

const Codec *output_format_of_file(const char *path, const Codec *asked) {
    const Codec *named = codec_of_extension(path_extension(path)).codec;
    const Codec *found = asked || (named && codec_writes_gray(named)) ? NULL : content_kind(path).codec;
    return output_format(found ? found : named, asked);
}

// Where the path below the folder starts, in an output's.
static size_t below_offset(const PlanRules *rules) {
    size_t length = strlen(rules->folder);
    return length + (length > 0 && rules->folder[length - 1] != '/');
}

// `path`, with `first` and `second` in place of its extension. A new string, or NULL.
static char *with_extension(const char *path, const char *first, const char *second) {
    size_t stem = (size_t)(path_extension(path) - path);
    char *changed = malloc(stem + strlen(first) + strlen(second) + 1);
    if (changed)
        stpcpy(stpcpy(mempcpy(changed, path, stem), first), second);
    return changed;
}

char *plan_output_path(const PlanRules *rules, const char *below) {
    char *name = with_extension(below, "", output_extension(path_extension(below), rules->format));
    char *path = name ? path_join(rules->folder, name) : NULL;
    free(name);
    return path;
}

char *plan_diff_path(const Plan *plan, const PlanItem *item) {
    const char *below = item->output + below_offset(&plan->rules), *name = path_name(item->input);
    size_t folders = (size_t)(path_name(below) - below);
    char *named = malloc(folders + strlen(name) + sizeof ".png");
    if (named)
        stpcpy(stpcpy(mempcpy(named, below, folders), name), ".png");
    char *path = named ? path_join(plan->rules.diff_folder, named) : NULL;
    free(named);
    return path;
}

// Frees `output`, which is NULL if memory has run out. After a failure the item is as it was.
static bool set_paths(const Plan *plan, PlanItem *item, const char *input, char *output, Error *error) {
    char *both = output ? malloc(strlen(input) + strlen(output) + 2) : NULL;
    if (both) {
        char *after = stpcpy(both, input) + 1;
        stpcpy(after, output);
        const char *below = after + below_offset(&plan->rules);
        free(item->input);
        item->input = both;
        item->output = after;
        item->hash = crc32_gzip_refl(0, (const uint8_t *)below, strlen(below));
    }
    free(output);
    return both || FAIL_MEMORY(error);
}

bool plan_add_file(Plan *plan, PlanItem item, const char *input, const char *below, Error *error) {
    PlanRules named = {.folder = plan->rules.folder, .format = item.format};
    // A bare "-" would mean stdin.
    const char *path = strcmp(input, "-") == 0 ? "./-" : input;
    if (set_paths(plan, &item, path, plan_output_path(&named, below), error) &&
        buffer_append(&plan->items, &item, sizeof item, error))
        return true;
    free(item.input);
    return false;
}

bool plan_lengthen_name(const Plan *plan, PlanItem *item, Error *error) {
    char *output = with_extension(item->output, path_extension(item->input), path_extension(item->output));
    return set_paths(plan, item, item->input, output, error);
}

bool plan_add_stray(Plan *plan, const char *path, const char *format, Error *error) {
    Stray stray = {strdup(path), format};
    if (stray.path && buffer_append(&plan->strays, &stray, sizeof stray, error))
        return true;
    free(stray.path);
    return FAIL_MEMORY(error);
}

static int by_path(const void *a, const void *b) {
    return strcmp(((const Stray *)a)->path, ((const Stray *)b)->path);
}

// Frees those whose format has been cleared, and repeats.
static void compact_strays(Plan *plan) {
    Stray *strays = (Stray *)(void *)plan->strays.data;
    size_t kept = 0;
    for (size_t k = 0; k < plan_stray_count(plan); k++) {
        if (strays[k].format && (kept == 0 || by_path(&strays[kept - 1], &strays[k]) != 0))
            strays[kept++] = strays[k];
        else
            free(strays[k].path);
    }
    plan->strays.size = kept * sizeof *strays;
}

void plan_tidy_strays(Plan *plan) {
    if (plan_stray_count(plan) == 0)
        return;
    qsort(plan->strays.data, plan_stray_count(plan), sizeof(Stray), by_path);
    compact_strays(plan);
    for (size_t k = 0; k < plan_size_of_all_shards(plan); k++) {
        Stray input = {.path = plan_items(plan)[k].input};
        Stray *named = bsearch(&input, plan->strays.data, plan_stray_count(plan), sizeof input, by_path);
        if (named)
            named->format = NULL;
    }
    compact_strays(plan);
}

void plan_free(Plan *plan) {
    for (size_t k = 0; k < plan_size_of_all_shards(plan); k++)
        free(plan_items(plan)[k].input);
    for (size_t k = 0; k < plan_stray_count(plan); k++)
        free(plan_strays(plan)[k].path);
    buffer_free(&plan->items);
    buffer_free(&plan->strays);
}

bool plan_item_check(const PlanItem *item, Error *error) {
    switch (item->fate) {
    case FATE_LEAVES_FOLDER:
        return FAIL(error, "a list entry must not contain '..', which could lead out of the output folder");
    case FATE_QUOTED: return FAIL(error, "cannot open: no such file; in a list, quotes are part of the name");
    case FATE_PADDED:
        return FAIL(error, "cannot open: no such file; in a list, blanks (spaces or tabs) at either end are "
                           "part of the name");
    case FATE_SHARED_OUTPUT:
        return FAIL(error, "another input has the same output, so neither is written: %s", item->output);
    case FATE_UNREADABLE_FOLDER: errno = item->cause; return FAIL_ERRNO(error, "cannot read the folder");
    case FATE_OUTPUT_IS_INPUT:
        return FAIL_REFUSED(error, ADVICE_NONE, "its output would replace an input: %s", item->output);
    case FATE_OUTPUT_TAKEN:
        return FAIL_REFUSED(error, ADVICE_NONE, "another input has the same output: %s", item->output);
    default: return true;
    }
}
