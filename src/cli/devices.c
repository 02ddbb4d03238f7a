#include "cli/commands.h"

static bool print_devices(Error *error) {
    int count;
    if (!gpu_count_devices(&count, error))
        return false;
    for (int index = 0; index < count; index++) {
        GpuDevice device;
        if (!gpu_describe_device(index, &device, error))
            return false;
        printf("%d: %s, compute capability %d.%d, %d multiprocessors, %zu MiB\n", index, device.name,
               device.major, device.minor, device.multiprocessors, device.memory_bytes >> 20);
    }
    return true;
}

// Having no GPU is an answer to the question, unless one was demanded.
void list_devices(Reporter *reporter) {
    Error error;
    if (print_devices(&error))
        return;
    if (reporter->arguments->options.backend == BACKEND_CUDA)
        report_error(reporter, &error);
    else
        printf("No usable GPU: %s. cugray runs on the CPU.\n", error.message);
}

static void print_check(void *context, const char *name, const Error *failure) {
    Reporter *reporter = context;
    if (!failure) {
        printf("PASS  %s\n", name);
        return;
    }
    printf("FAIL  %s: %s\n", name, failure->message);
    reporter->status = MAX(reporter->status, failure->status);
}

void run_self_test(Gpu *gpu, Reporter *reporter) {
    Error error;
    if (!gpu_self_test(gpu, print_check, reporter, &error))
        report_error(reporter, &error);
}
