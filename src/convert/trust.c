#include "convert/trust.h"

#include "pixel/gray.h"

#include <assert.h>

enum { CHECK_ONE_IN = 256 };

static KindTrust *kind_of(Trust *trust, const DeviceRequest *request) {
    assert(MAX(request->decoder, MAX(request->adjuster, request->encoder)) < DEVICE_CODEC_COUNT);
    return &trust
                ->of[request->decoder][request->adjuster][request->encoder][request->method == METHOD_LINEAR];
}

bool trust_check_is_due(Trust *trust, const DeviceRequest *request) {
    KindTrust *kind = kind_of(trust, request);
    bool was_owed = atomic_exchange(&kind->is_owed, false);
    return kind->files++ % CHECK_ONE_IN == 0 || was_owed || !kind->has_passed;
}

void trust_record_check(Trust *trust, const DeviceRequest *request, bool passed) {
    KindTrust *kind = kind_of(trust, request);
    if (passed)
        kind->has_passed = true;
    else
        kind->is_owed = true;
}
