// Which of the files that a GPU has decoded and encoded are checked against the CPU: of each kind of request,
// every one until one has passed, and then one in 256. Any thread may ask and tell.
#pragma once

#include "gpu/request.h"

#include <stdatomic.h>

typedef struct {
    atomic_bool has_passed; // never cleared, since a GPU that fails a check is used no further
    atomic_bool is_owed;    // a check did not get to its end, so the next file takes it over
    atomic_size_t files;
} KindTrust;

// By decoder, adjuster and encoder, and whether the light is linear. It starts as zeros.
typedef struct {
    KindTrust of[DEVICE_CODEC_COUNT][DEVICE_CODEC_COUNT][DEVICE_CODEC_COUNT][2];
} Trust;

// Counts a file that the engine has converted, and says whether it must be checked.
bool trust_check_is_due(Trust *trust, const DeviceRequest *request);

// For every file whose check was due, and for any other that has passed one.
void trust_record_check(Trust *trust, const DeviceRequest *request, bool passed);
