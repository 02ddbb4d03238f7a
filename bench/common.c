#include "base/random.h"
#include "bench.h"

#include <stdlib.h>

Picture bench_size(int index) {
    static const uint32_t sizes[SIZE_COUNT][2] = {{1920, 1080}, {3840, 2160}, {7680, 4320}, {7679, 4320}};
    return picture_shape(sizes[index][0], sizes[index][1], (PixelFormat){3, 1});
}

static int ascending(const void *first, const void *second) {
    double a = *(const double *)first, b = *(const double *)second;
    return (a > b) - (a < b);
}

double median(double *values, size_t count) {
    qsort(values, count, sizeof *values, ascending);
    return values[count / 2];
}

bool host_pictures_make(HostPictures *pictures, Picture shape, Error *error) {
    *pictures = (HostPictures){.colour = shape, .gray = shape};
    pictures->gray.format = gray_format(shape.format);
    if (!picture_place(&pictures->colour, &pictures->colour_storage, error) ||
        !picture_place(&pictures->gray, &pictures->gray_storage, error))
        return false;
    random_fill(&(uint64_t){shape.width}, pictures->colour.data, picture_bytes(&shape));
    return true;
}

void host_pictures_free(HostPictures *pictures) {
    buffer_free(&pictures->colour_storage);
    buffer_free(&pictures->gray_storage);
}

double time_on_host(HostGray convert, const Formula *formula, const HostPictures *pictures) {
    double ms[LAPS];
    for (int lap = 0; lap < LAPS; lap++) {
        double start = now_ms();
        convert(formula, &pictures->colour, &pictures->gray);
        ms[lap] = now_ms() - start;
    }
    return median(ms, LAPS);
}
