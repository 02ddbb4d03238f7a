// The GPU's lossless JPEG stages, run on the host, against libjpeg's luma and the CPU's bytes.
#include "support/device_jpeg.h"
#include "support/jpeg_files.h"

#include <criterion/criterion.h>

static Span make(uint32_t width, uint32_t height, uint32_t channels, Texture texture, JpegStyle style) {
    return jpeg_make(image_make(width, height, channels, 255, texture, width + height), style);
}

static bool is_copied(Span file) {
    Span copy;
    return device_copy_agrees(file, &copy) && copy.data &&
           image_gap(jpeg_decode(copy, false), jpeg_decode(file, true)) == 0;
}

Test(device_jpeg_copy, random_sequential_files) {
    for (uint64_t seed = 0; seed < 300; seed++, scratch_release())
        cr_assert(is_copied(jpeg_random(seed, seed % 30 ? 70 : 400)), "seed %lu", seed);
}

Test(device_jpeg_copy, progressive_files_of_any_script) {
    for (uint32_t seed = 0; seed < 200; seed++, scratch_release()) {
        JpegStyle style = {.progressive = true,
                           .scan_seed = seed % 3 ? seed : 0,
                           .quality = 1 + (int)seed / 2,
                           .across = 1 + (int)seed % 2,
                           .down = 1 + (int)seed / 2 % 2};
        cr_assert(is_copied(make(1 + seed, 1 + seed * 7 % 150, seed % 5 ? 3 : 1,
                                 seed % 7 ? TEXTURE_PHOTO : TEXTURE_NOISE, style)),
                  "seed %u", seed);
    }
}

// A strip has 256 blocks, and a flat one's last byte is mostly its neighbour's.
Test(device_jpeg_copy, every_count_of_blocks_around_strip_edges) {
    static const Texture textures[] = {TEXTURE_FLAT, TEXTURE_NOISE};
    for (uint32_t blocks = 254; blocks < 516; blocks += blocks == 259 ? 251 : 1, scratch_release())
        for (uint32_t k = 0; k < 4; k++)
            cr_assert(is_copied(make(8 * blocks, 8, 3, textures[k % 2],
                                     (JpegStyle){.progressive = k / 2, .quality = 100})),
                      "%u blocks, kind %u", blocks, k);
}

Test(device_jpeg_copy, a_gray_file_keeps_its_restarts_and_fill) {
    Span file = make(50, 40, 1, TEXTURE_PHOTO, (JpegStyle){.restart_interval = 2});
    cr_assert(is_copied(span_splice(file, file.size - 2, 0, BYTES("\xFF\xFF"))));
    cr_assert(is_copied(span_splice(file, span_find(file, "\xFF\xD1"), 0, BYTES("\xFF"))));
    cr_assert(is_copied(span_join(file, span_of_text("a camera's trailer"))));
}

Test(device_jpeg_copy, damaged_files_are_rejected_or_copied_as_on_the_cpu) {
    int taken[2] = {0};
    for (uint64_t seed = 0; seed < 3000; seed++, scratch_release()) {
        Span copy, sound = (seed % 2 ? jpeg_random_progressive : jpeg_random)(seed, 40);
        cr_assert(device_copy_agrees(jpeg_damaged(sound, seed), &copy), "seed %lu", seed);
        taken[seed % 2] += copy.data != NULL;
    }
    cr_assert(taken[0] > 100 && taken[0] < 700 && taken[1] > 30 && taken[1] < 700, "%d and %d", taken[0],
              taken[1]);
}
