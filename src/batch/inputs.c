#include "batch/inputs.h"

#include <stdlib.h>

InputSet input_set_of(const Plan *plan) {
    return (InputSet){.plan = plan, .lock = PTHREAD_MUTEX_INITIALIZER};
}

static int compare_identities(const void *first, const void *second) {
    const FileIdentity *a = first, *b = second;
    if (a->device != b->device)
        return a->device < b->device ? -1 : 1;
    return (a->inode > b->inode) - (a->inode < b->inode);
}

static void examine_inputs(InputSet *set) {
    if (!(set->sorted = malloc(plan_size(set->plan) * sizeof *set->sorted)))
        return;
    struct stat status;
    for (size_t k = 0; k < plan_size(set->plan); k++)
        if (stat(plan_items(set->plan)[k].input, &status) == 0)
            set->sorted[set->count++] = (FileIdentity){status.st_dev, status.st_ino};
    qsort(set->sorted, set->count, sizeof *set->sorted, compare_identities);
}

bool input_set_has(void *set, const struct stat *file) {
    InputSet *inputs = set;
    FileIdentity wanted = {file->st_dev, file->st_ino};
    pthread_mutex_lock(&inputs->lock);
    if (!inputs->sorted)
        examine_inputs(inputs);
    bool found =
        !inputs->sorted || bsearch(&wanted, inputs->sorted, inputs->count, sizeof wanted, compare_identities);
    pthread_mutex_unlock(&inputs->lock);
    return found;
}

void input_set_free(InputSet *set) {
    free(set->sorted);
}
