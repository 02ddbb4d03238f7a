#include "base/cpu.h"

#include "base/shared.h"

#include <fcntl.h>
#include <limits.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

static bool detect_avx2(void) {
#ifdef __x86_64__
    const char *setting = getenv("CUGRAY_SIMD");
    bool masked = setting && strcmp(setting, "off") == 0;
    return !masked && __builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi2");
#else
    return false;
#endif
}

bool cpu_has_avx2(void) {
    static atomic_int known = -1;
    if (known < 0)
        known = detect_avx2();
    return known;
}

static bool read_text(const char *folder, const char *name, char *text, size_t capacity) {
    char path[PATH_MAX + 64];
    snprintf(path, sizeof path, "%s/%s", folder, name);
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return false;
    ssize_t size = read(fd, text, capacity - 1);
    close(fd);
    text[MAX(size, 0)] = '\0';
    return size > 0;
}

// A file that holds "AMOUNT" or "AMOUNT PERIOD", as a ratio. 0 stands for no limit ("max", -1, no file).
static double read_limit(const char *folder, const char *name) {
    char text[64];
    if (!read_text(folder, name, text, sizeof text))
        return 0;
    char *rest;
    long long amount = strtoll(text, &rest, 10);
    long long period = strtoll(rest, NULL, 10);
    return amount > 0 ? (double)amount / (double)MAX(period, 1) : 0;
}

static double tighter(double limit, double other) {
    return other > 0 && (limit == 0 || other < limit) ? other : limit;
}

// The tightest limit of this name in our version 2 cgroup and in those above it.
static double cgroup_limit(const char *name) {
    static const char root[] = "/sys/fs/cgroup";
    char groups[2048];
    const char *own =
        read_text("/proc/self", "cgroup", groups, sizeof groups) ? strstr(groups, "0::/") : NULL;
    const char *below = own ? own + strlen("0::/") : "";
    char folder[PATH_MAX];
    snprintf(folder, sizeof folder, "%s%s%.*s", root, *below > ' ' ? "/" : "", (int)strcspn(below, "\n"),
             below);
    double limit = read_limit(folder, name);
    for (char *slash; (slash = strrchr(folder + strlen(root), '/'));) {
        *slash = '\0';
        limit = tighter(limit, read_limit(folder, name));
    }
    return limit;
}

static double version1_core_quota(void) {
    double quota = read_limit("/sys/fs/cgroup/cpu", "cpu.cfs_quota_us");
    double period = quota > 0 ? read_limit("/sys/fs/cgroup/cpu", "cpu.cfs_period_us") : 0;
    return period > 0 ? quota / period : 0;
}

int cpu_usable_cores(void) {
    cpu_set_t allowed;
    long cores = sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed)
                                                                     : sysconf(_SC_NPROCESSORS_ONLN);
    if (cores <= 1)
        return 1;
    double quota = tighter(cgroup_limit("cpu.max"), version1_core_quota());
    return (int)(tighter((double)cores, quota) + 0.999);
}

size_t cpu_usable_memory(void) {
    double limit = (double)sysconf(_SC_PHYS_PAGES) * (double)sysconf(_SC_PAGESIZE);
    limit = tighter(limit, cgroup_limit("memory.max"));
    limit = tighter(limit, read_limit("/sys/fs/cgroup/memory", "memory.limit_in_bytes"));
    struct rlimit space;
    if (getrlimit(RLIMIT_AS, &space) == 0)
        limit = tighter(limit, (double)space.rlim_cur);
    return (size_t)limit;
}
