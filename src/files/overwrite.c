#include "files/overwrite.h"

#include "files/input.h"
#include "files/path.h"

#include <fcntl.h>
#include <search.h>
#include <stdlib.h>
#include <unistd.h>

typedef struct Name {
    Identity identity; // first, so that the tree can compare it
    Role role;
    struct Name *next; // among the newcomers, and then with the same identity
    char path[];
} Name;

ProtectedFiles protected_files_of(const Plan *plan) {
    return (ProtectedFiles){.plan = plan, .lock = PTHREAD_MUTEX_INITIALIZER};
}

static void add(ProtectedFiles *files, const char *path, const struct stat *file, Role role) {
    Name *name = malloc(sizeof *name + strlen(path) + 1);
    if (!name) {
        files->incomplete = true;
        return;
    }
    *name = (Name){identity_of(file), role, files->newcomers};
    stpcpy(name->path, path);
    while (!atomic_compare_exchange_weak(&files->newcomers, &name->next, name)) {
    }
} // NOLINT(clang-analyzer-unix.Malloc): the list owns it

static void add_input(ProtectedFiles *files, const char *path, Role role) {
    struct stat status;
    if (stat(path, &status) == 0)
        add(files, path, &status, role);
}

void protected_files_add_output(ProtectedFiles *files, const char *path, const struct stat *file) {
    add(files, path, file, ROLE_OUTPUT);
}

void protected_files_add(ProtectedFiles *files, const char *input) {
    add_input(files, input, ROLE_INPUT);
}

static void sort_newcomers_in(ProtectedFiles *files) {
    for (Name *name = atomic_exchange(&files->newcomers, NULL), *next; name; name = next) {
        next = name->next;
        name->next = NULL;
        Name **first = tsearch(name, &files->tree, compare_identities);
        if (!first) {
            files->incomplete = true;
            free(name);
        } else if (*first != name) {
            name->next = (*first)->next;
            (*first)->next = name;
        }
    }
}

static void add_planned_inputs(ProtectedFiles *files) {
    const PlanItem *items = plan_items(files->plan);
    for (size_t k = 0; k < plan_size_of_all_shards(files->plan); k++)
        add_input(files, items[k].input,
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

static Role find_role(ProtectedFiles *files, const char *path, const struct stat *file,
                      const char *own_input) {
    sort_newcomers_in(files);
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
        add_planned_inputs(files);
    Role role = find_role(files, path, file, own_input);
    pthread_mutex_unlock(&files->lock);
    return files->incomplete ? ROLE_OUTPUT : role;
}

static void free_names(void *first) {
    for (Name *name = first, *next; name; name = next) {
        next = name->next;
        free(name);
    }
}

void protected_files_free(ProtectedFiles *files) {
    free_names(files->newcomers);
    tdestroy(files->tree, free_names);
}

// The rules for one output.

// Fails if the file may be somebody's original.
static bool check_expendable(const OverwriteRules *rules, const char *path, const struct stat *old, Role role,
                             Error *error) {
    if (overwrite_is_input(rules, old))
        return FAIL_ADVISING(error, ADVICE_FORCE, "is the input itself");
    if (role == ROLE_RESULT && old->st_size > 0)
        return FAIL_ADVISING(error, ADVICE_FORCE, "is an input of this run, and may be an original");
    if (rules->is_archive)
        return FAIL_ADVISING(error, ADVICE_FORCE, "exists, and may be an original");
    Content content = content_of(path);
    if (content.is == CONTENT_UNREADABLE)
        return FAIL_ADVISING(error, ADVICE_FORCE, "cannot be read, and may be an original");
    if (content.is == CONTENT_COLOUR)
        return FAIL_ADVISING(error, ADVICE_FORCE, "is a colour picture, probably an original");
    if (content.is == CONTENT_OTHER_FORMAT)
        return FAIL_ADVISING(error, ADVICE_FORCE, "is a picture in another format (%s), probably an original",
                             content.format);
    return access(path, W_OK) == 0 || FAIL_ADVISING(error, ADVICE_FORCE, "is write-protected");
}

bool overwrite_check_file(const OverwriteRules *rules, const char *path, const struct stat *old,
                          bool *precious, Error *error) {
    Role role = rules->protected_files
                    ? protected_files_role(rules->protected_files, path, old, rules->input_path)
                    : ROLE_NONE;
    if (rules->is_archive && overwrite_is_input(rules, old))
        return FAIL(error, "is the input itself, which an archive never replaces; name another output");
    if (rules->spares_originals && overwrite_is_input(rules, old))
        return FAIL_REFUSED(error, ADVICE_FORCE_IN_PLACE, "it is its own output");
    if (rules->spares_originals && role == ROLE_INPUT)
        return FAIL_REFUSED(error, ADVICE_NONE, "is an input of this run, and is not replaced");
    // Force lets a file replace itself with its gray. It does not let it destroy one that has yet to be read.
    if (role >= ROLE_INPUT && !overwrite_is_input(rules, old))
        return FAIL(error, "is another input or output of this run, and is not replaced");
    Error reason;
    *precious = !check_expendable(rules, path, old, role, &reason);
    if (!*precious || (rules->force && (!rules->spares_originals || role == ROLE_RESULT)))
        return true;
    if (rules->spares_originals)
        return FAIL_REFUSED(error, ADVICE_NONE, "%s", reason.message);
    *error = reason;
    return false;
}

bool overwrite_check_stream(const OverwriteRules *rules, int fd, Error *error) {
    struct stat status;
    if (fstat(fd, &status) == 0 && S_ISREG(status.st_mode) && overwrite_is_input(rules, &status))
        return FAIL_ADVISING(error, rules->is_archive ? ADVICE_NONE : ADVICE_FORCE_IN_PLACE,
                             "the stream leads to the input itself");
    return true;
}
