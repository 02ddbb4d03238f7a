#include "io/litter.h"

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { NAME_ATTEMPTS = 1000 };

static Litter *tracked;
static pthread_mutex_t tracked_lock = PTHREAD_MUTEX_INITIALIZER;
static atomic_int changes_under_way;
static atomic_bool sweeping;

// Between begin_change and end_change the list and the file system may disagree, so a sweep waits. Signals
// are blocked meanwhile, or the sweep could be waiting for the very thread that it interrupted.
static void begin_change(sigset_t *saved) {
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, saved);
    changes_under_way++;
    if (sweeping) {
        changes_under_way--;
        for (;;)
            pause();
    }
}

static void end_change(const sigset_t *saved) {
    changes_under_way--;
    pthread_sigmask(SIG_SETMASK, saved, NULL);
}

static void track(Litter *litter, char *path) {
    pthread_mutex_lock(&tracked_lock);
    *litter = (Litter){path, tracked};
    tracked = litter;
    pthread_mutex_unlock(&tracked_lock);
}

static void forget(Litter *litter) {
    pthread_mutex_lock(&tracked_lock);
    Litter **link = &tracked;
    while (*link != litter)
        link = &(*link)->next;
    *link = litter->next;
    pthread_mutex_unlock(&tracked_lock);
    free(litter->path);
    litter->path = NULL;
}

bool litter_create(Litter *litter, const char *folder, bool (*create)(const char *path, void *context),
                   void *context) {
    static atomic_uint serial;
    int cause = EEXIST;
    for (int attempt = 0; attempt < NAME_ATTEMPTS && cause == EEXIST; attempt++) {
        char *path;
        if (asprintf(&path, "%s/.cugray-%d-%u.tmp", folder, (int)getpid(), serial++) < 0)
            return false;
        sigset_t saved;
        begin_change(&saved);
        cause = create(path, context) ? 0 : errno;
        if (cause == 0)
            track(litter, path);
        else
            free(path);
        end_change(&saved);
    }
    errno = cause;
    return cause == 0;
}

bool litter_rename(Litter *litter, const char *path) {
    sigset_t saved;
    begin_change(&saved);
    bool renamed = rename(litter->path, path) == 0;
    if (renamed)
        forget(litter);
    end_change(&saved);
    return renamed;
}

void litter_remove(Litter *litter) {
    if (!litter->path)
        return;
    sigset_t saved;
    begin_change(&saved);
    unlink(litter->path);
    forget(litter);
    end_change(&saved);
}

void litter_sweep(void) {
    sweeping = true;
    while (changes_under_way > 0) {
    }
    for (const Litter *litter = tracked; litter; litter = litter->next)
        unlink(litter->path);
}
