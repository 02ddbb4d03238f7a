#include "files/temporary.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { NAME_ATTEMPTS = 1000 };

#ifndef RENAME_NOREPLACE
#define RENAME_NOREPLACE 1 // Linux's value, which musl's headers lack
#endif

static TemporaryFile *tracked;
static pthread_mutex_t tracked_lock = PTHREAD_MUTEX_INITIALIZER;
static atomic_int changes_under_way;
static atomic_bool sweeping;
static _Thread_local int own_changes; // one may lie within another

// Between begin_change and end_change the list and the file system may disagree, so a sweep waits. Signals
// are blocked meanwhile, or the sweep could be waiting for the very thread that it interrupted. Nor may
// memory be allocated or freed: the interrupted thread may hold the allocator's lock.
static void begin_change(sigset_t *saved) {
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, saved);
    changes_under_way++;
    if (own_changes++ == 0 && sweeping) {
        changes_under_way--;
        for (;;)
            pause();
    }
}

static void end_change(const sigset_t *saved) {
    own_changes--;
    changes_under_way--;
    pthread_sigmask(SIG_SETMASK, saved, NULL);
}

static void track(TemporaryFile *file, char *path) {
    pthread_mutex_lock(&tracked_lock);
    *file = (TemporaryFile){.path = path, .next = tracked};
    tracked = file;
    pthread_mutex_unlock(&tracked_lock);
}

static void forget(TemporaryFile *file) {
    pthread_mutex_lock(&tracked_lock);
    TemporaryFile **link = &tracked;
    while (*link != file)
        link = &(*link)->next;
    *link = file->next;
    file->is_kept = true;
    pthread_mutex_unlock(&tracked_lock);
}

bool temporary_create(TemporaryFile *file, const char *folder,
                      bool (*create)(const char *path, void *context), void *context) {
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
            track(file, path);
        end_change(&saved);
        if (cause != 0)
            free(path);
    }
    errno = cause;
    return cause == 0;
}

// Not every file system can rename without replacing. Most of the others have hard links, and for the rest
// there is only looking first.
static bool rename_to_new(const char *from, const char *to) {
    if (syscall(SYS_renameat2, AT_FDCWD, from, AT_FDCWD, to, RENAME_NOREPLACE) == 0)
        return true;
    if (errno != EEXIST && link(from, to) == 0) {
        unlink(from);
        return true;
    }
    static pthread_mutex_t looking = PTHREAD_MUTEX_INITIALIZER;
    struct stat unused;
    pthread_mutex_lock(&looking);
    if (lstat(to, &unused) == 0)
        errno = EEXIST;
    bool renamed = errno == ENOENT && rename(from, to) == 0;
    pthread_mutex_unlock(&looking);
    return renamed;
}

bool temporary_rename(TemporaryFile *file, const char *path, bool may_replace) {
    sigset_t saved;
    begin_change(&saved);
    bool renamed = may_replace ? rename(file->path, path) == 0 : rename_to_new(file->path, path);
    if (renamed)
        forget(file);
    end_change(&saved);
    return renamed;
}

void temporary_keep(TemporaryFile *file) {
    sigset_t saved;
    begin_change(&saved);
    forget(file);
    end_change(&saved);
}

void temporary_remove(TemporaryFile *file) {
    if (file->path && !file->is_kept) {
        sigset_t saved;
        begin_change(&saved);
        unlink(file->path);
        forget(file);
        end_change(&saved);
    }
    free(file->path);
    *file = (TemporaryFile){0};
}

bool run_before_any_sweep(bool (*work)(void *context), void *context) {
    sigset_t saved;
    begin_change(&saved);
    bool done = work(context);
    end_change(&saved);
    return done;
}

void temporary_sweep(void) {
    sweeping = true;
    while (changes_under_way > 0) {
    }
    for (const TemporaryFile *file = tracked; file; file = file->next)
        unlink(file->path);
}
