// Random folders and options: a command that is run again creates no new names, and no original is lost.
#include "support/shell.h"

#include <fcntl.h>
#include <sys/stat.h>

SANDBOXED_SUITE(again);

enum { CASES = 300, MOST_FILES = 6 };

// One pixel of this red. A GIF would need its library, and behaves as a BMP does.
static Span bmp_of(uint8_t red) {
    return span_join(BYTES("BM\x3A\0\0\0\0\0\0\0\x36\0\0\0\x28\0\0\0\1\0\0\0\1\0\0\0\1\0\x18\0"
                           "\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0"),
                     (Span){(uint8_t[]){1, 2, red, 0}, 4});
}

static Span picture_for(const char *name, uint64_t *seed) {
    const char *extension = strrchr(name, '.');
    Image image = image_make(4, 3, roll(seed, 2) ? 3 : 1, 255, TEXTURE_NOISE, *seed);
    if (strcmp(extension, ".png") == 0)
        return png_make(image, (PngStyle){0});
    if (strcmp(extension, ".jpg") == 0)
        return jpeg_make(image, (JpegStyle){0});
    if (extension[1] == 'p')
        return span_of_text(text("%s 1 1 255 %u 0 0\n", extension[2] == 'p' ? "P3" : "P2", roll(seed, 256)));
    return bmp_of((uint8_t)roll(seed, 256));
}

typedef struct {
    const char *path;
    Span bytes;
} Original;

static size_t make_folder(Original *originals, uint64_t *seed) {
    static const char *const stems[] = {"a", "a", "a", "a", "a.bmp", "a.jpg", "a.ppm"};
    static const char *const extensions[] = {".png", ".png", ".jpg", ".ppm", ".pgm", ".gif", ".bmp"};
    size_t count = 0;
    expect(0, "", "rm -rf d; mkdir d");
    for (uint32_t tries = 2 + roll(seed, MOST_FILES - 1); tries > 0; tries--) {
        const char *stem = stems[roll(seed, COUNT_OF(stems))];
        const char *path = text("d/%s%s", stem, extensions[roll(seed, COUNT_OF(extensions))]);
        if (load(path).data)
            continue;
        originals[count] = (Original){path, picture_for(path, seed)};
        save(path, originals[count++].bytes);
        struct timespec times[2] = {{0}, {.tv_sec = 1000 + roll(seed, 100)}};
        cr_assert(utimensat(AT_FDCWD, path, times, 0) == 0);
    }
    return count;
}

// Only force lets an original go: to its own gray, or to an update if it is gray.
static void expect_kept(Original original, const char *command) {
    Span now = load(original.path);
    if (span_equal(now, original.bytes))
        return;
    cr_assert(now.data && strstr(command, "-f "), "%s: %s is lost", command, original.path);
    save("was", original.bytes);
    bool may_be_updated = strstr(command, "-u ") && sh("cugray --compare was was").status == 0;
    cr_assert(may_be_updated || sh("cugray --compare was %s", original.path).status == 0,
              "%s: %s is not its own gray", command, original.path);
}

Test(again, a_second_run_adds_nothing_and_no_original_is_lost) {
    static const char *const formats[] = {"", "--format png", "--format png", "--format pgm"};
    static const char *const resumes[] = {"", "--skip-existing", "-u"};
    static const char *const runs[] = {"cugray %s -o d d", "cugray %s -o d d", "cugray %s -o d d/*",
                                       "for k in 1 2; do cugray %s --shard $k/2 -o d d; done"};
    size_t created = 0;
    for (uint64_t k = 0; k < CASES; k++, scratch_release()) {
        uint64_t seed = k;
        Original originals[MOST_FILES];
        size_t count = make_folder(originals, &seed);
        const char *force = roll(&seed, 2) ? "-f" : "", *resume = resumes[roll(&seed, COUNT_OF(resumes))];
        const char *options = text("%s %s %s", force, resume, formats[roll(&seed, COUNT_OF(formats))]);
        const char *command = text(runs[roll(&seed, COUNT_OF(runs))], options), *before = tree("d");
        cr_assert_leq(sh("%s", command).status, 1);
        const char *first = tree("d");
        cr_assert_leq(sh("%s", command).status, 1);
        cr_assert_str_eq(tree("d"), first, "case %lu, %s: from %s to %s and then %s", k, command, before,
                         first, tree("d"));
        for (size_t file = 0; file < count; file++)
            expect_kept(originals[file], command);
        created += count_of(first, " ") - count;
    }
    cr_assert_gt(created, CASES / 2);
}

Test(again, names_do_not_depend_on_whether_the_occupant_is_gray_yet) {
    save("d/a.png", png_plain(1));
    save("d/a.gif", bmp_of(1));
    save("d/a.bmp", bmp_of(2));
    for (int run = 0; run < 2; run++) {
        cr_assert_eq(sh("cugray -f --skip-existing -o d d").status, 0);
        cr_assert_str_eq(tree("d"), "a.bmp a.bmp.png a.gif a.png ");
        expect_image("d/a.png", gray_of_file(png_plain(1)));
    }
}
