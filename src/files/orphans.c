#include "files/orphans.h"

#include "files/path.h"

#include <stdlib.h>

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
