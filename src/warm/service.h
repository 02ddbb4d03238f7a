// What the helper does for its callers. A request is untrusted, and no caller can hold up another: it gets
// the GPU only once its input is all there, and has left it before its reply goes out.
#pragma once

#include "base/threads.h"
#include "convert/trust.h"
#include "gpu/engine.h"
#include "warm/protocol.h"

#include <stdatomic.h>

// Any thread may serve. It must not move while it is open.
typedef struct {
    uint64_t key;
    Gpu *gpu;
    Engine *engine;
    Budget budget;
    _Atomic uint32_t keep_warm_ms; // as the last request asked
    atomic_bool has_failed;        // the GPU has, or has miscomputed: this process is of no more use
    atomic_size_t converting;
    Trust trust;
} Service;

// Fails if the GPU is unusable, or may have only one process. Close it whatever the result.
bool service_open(Service *service, uint64_t key, int device, uint32_t keep_warm_ms);
void service_close(Service *service);

typedef struct {
    Region region;
    bool is_pinned;
    Claim claim;
} Loan;

// What one thread lends to its callers. All zeros is empty.
typedef struct {
    Loan in, out;
    size_t kept_bytes; // the most that stays for the next caller
} Workspace;

// Carries out one exchange, or as much of it as the caller does. A caller that gets no reply does without.
// The link comes with time allowed for the request, and its deadline then also covers the work on the GPU.
void service_serve(Service *service, Link *link, Workspace *space);
void workspace_free(Service *service, Workspace *space);
