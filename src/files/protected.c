#include "files/protected.h"

#include "files/path.h"

#include <fcntl.h>
#include <search.h>
#include <stdlib.h>
#include <unistd.h>

typedef struct Name {
    Identity identity; // first, so that the tree can compare it
    Role role;
    struct Name *next; // with the same identity
    char path[];
} Name;

ProtectedFiles protected_files_of(const Plan *plan) {
    return (ProtectedFiles){.plan = plan, .lock = PTHREAD_MUTEX_INITIALIZER};
}

static void insert(ProtectedFiles *files, const char *path, const struct stat *file, Role role) {
    Name *name = malloc(sizeof *name + strlen(path) + 1), **first = NULL;
    if (name) {
        *name = (Name){identity_of(file), role, NULL};
        stpcpy(name->path, path);
        first = tsearch(name, &files->tree, compare_identities);
    }
    if (!first) {
        files->incomplete = true;
        free(name);
    } else if (*first != name) {
        name->next = (*first)->next;
        (*first)->next = name;
    }
} // NOLINT(clang-analyzer-unix.Malloc): the tree owns it

static void insert_input(ProtectedFiles *files, const char *path, Role role) {
    struct stat status;
    if (stat(path, &status) == 0)
        insert(files, path, &status, role);
}

void protected_files_add_output(ProtectedFiles *files, const char *path, const struct stat *file) {
    pthread_mutex_lock(&files->lock);
    insert(files, path, file, ROLE_OUTPUT);
    pthread_mutex_unlock(&files->lock);
}

void protected_files_add(ProtectedFiles *files, const char *input) {
    pthread_mutex_lock(&files->lock);
    insert_input(files, input, ROLE_INPUT);
    pthread_mutex_unlock(&files->lock);
}

static void insert_planned_inputs(ProtectedFiles *files) {
    const PlanItem *items = plan_items(files->plan);
    for (size_t k = 0; k < plan_size_of_all_shards(files->plan); k++)
        insert_input(files, items[k].input,
                     items[k].fate == FATE_RESULT && files->plan->rules.resumes ? ROLE_RESULT : ROLE_INPUT);
    files->has_inputs = true;
}

// When a file is replaced, by this process or another, the next new file may get its number. So a name counts
// only if it leads to the file still. Holding that file keeps its number from passing on meanwhile.
static bool still_leads_to(const Name *name, const char *path) {
    int held = open(path, O_PATH | O_CLOEXEC);
    struct stat file, named;
    bool same = (held >= 0 ? fstat(held, &file) : stat(path, &file)) == 0 && stat(name->path, &named) == 0 &&
                same_file(&file, &named);
    if (held >= 0)
        close(held);
    return same;
}

static Role find_role(const ProtectedFiles *files, const char *path, const struct stat *file,
                      const char *own_input) {
    Identity identity = identity_of(file);
    Name **first = tfind(&identity, &files->tree, compare_identities);
    Role role = ROLE_NONE;
    for (const Name *name = first ? *first : NULL; name; name = name->next) {
        bool is_own = name->role != ROLE_OUTPUT && own_input && strcmp(name->path, own_input) == 0;
        if (name->role > role && !is_own && still_leads_to(name, path))
            role = name->role;
    }
    return role;
}

bool protected_files_have_output(ProtectedFiles *files, const char *path, const struct stat *file) {
    pthread_mutex_lock(&files->lock);
    Role role = find_role(files, path, file, NULL);
    pthread_mutex_unlock(&files->lock);
    return role == ROLE_OUTPUT;
}

Role protected_files_role(ProtectedFiles *files, const char *path, const struct stat *file,
                          const char *own_input) {
    pthread_mutex_lock(&files->lock);
    if (files->plan && !files->has_inputs)
        insert_planned_inputs(files);
    Role role = files->incomplete ? ROLE_OUTPUT : find_role(files, path, file, own_input);
    pthread_mutex_unlock(&files->lock);
    return role;
}

static void free_names(void *first) {
    for (Name *name = first, *next; name; name = next) {
        next = name->next;
        free(name);
    }
}

void protected_files_free(ProtectedFiles *files) {
    tdestroy(files->tree, free_names);
}
