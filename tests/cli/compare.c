#include "support/shell.h"

static Image gray;

static void enter_with_pair(void) {
    enter_sandbox();
    save("in.png", png_plain(1));
    gray = gray_of_file(png_plain(1));
    save("want.png", png_make(gray, (PngStyle){.interlaced = true}));
}

TestSuite(compare, .init = enter_with_pair, .fini = leave_sandbox, .timeout = 600);

Test(compare, equal_pixels_pass_however_they_are_stored) {
    expect(0, "", "cugray --compare in.png want.png && cugray --compare - want.png <in.png");
    Image opaque = image_blank(40, 30, 2, 255);
    for (size_t k = 0; k < image_count(opaque); k++)
        opaque.values[k] = k % 2 ? 255 : gray.values[k / 2];
    save("opaque.png", png_make(opaque, (PngStyle){0}));
    expect(0, "", "cugray --compare in.png opaque.png");
    image_pixel(opaque, 3, 4)[1] = 250;
    save("opaque.png", png_make(opaque, (PngStyle){0}));
    expect(4, "1 value differs from the expected picture, by up to 5; the first at x 3, y 4",
           "cugray --compare in.png opaque.png");
    cr_assert_str_eq(tree("."), "in.png opaque.png want.png ");
}

Test(compare, differences_are_counted_located_and_drawn) {
    *image_pixel(gray, 7, 2) += 2;
    *image_pixel(gray, 1, 9) -= 6;
    save("want.png", png_make(gray, (PngStyle){0}));
    expect(4, "2 values differ from the expected picture, by up to 6; the first at x 7, y 2",
           "cugray --compare in.png want.png");
    expect(4, "x 1, y 9", "cugray --compare in.png want.png --tolerance 2 --diff d.png");
    Image diff = load_image("d.png");
    cr_assert(*image_pixel(diff, 1, 9) == 255 && *image_pixel(diff, 7, 2) < 64 &&
              *image_pixel(diff, 0, 0) < 64);
    expect(0, "", "cugray --compare in.png want.png --tolerance 6");
    expect(4, "is another input", "cugray --compare in.png want.png --diff want.png");
    expect_image("want.png", gray);
}

Test(compare, size_depth_and_options_count) {
    save("deep.png", png_make(expected_scaled(gray, 65535), (PngStyle){0}));
    save("turned.png", png_make(expected_upright(gray, 6), (PngStyle){0}));
    expect(4, "depth", "cugray --compare in.png deep.png");
    expect(4, "40x30, not 30x40", "cugray --compare in.png turned.png");
    expect(4, "differ", "cugray --method bt709 --compare in.png want.png");
    save("want.jpg", jpeg_make(gray, (JpegStyle){.quality = 70}));
    expect(0, "", "cugray --quality 70 --compare in.png want.jpg");
    expect(4, "differ", "cugray --compare in.png want.jpg");
}

Test(compare, a_colour_or_missing_expectation_is_exit_1) {
    expect(1, "is a colour picture", "cugray --compare in.png in.png");
    expect(1, "cugray: gone.png: cannot open", "cugray --compare in.png gone.png");
}

Test(compare, folders_are_paired_as_a_batch_would_and_the_highest_code_counts) {
    save("a/sub/x.jpg", jpeg_plain(1));
    save("a/y.ppm", BYTES("P6 1 1 255\nddd"));
    expect(0, "", "cp in.png a; cugray -o b a && cugray --compare a b");
    expect(1, "b/sub/x.jpg", "rm -r b/sub; cugray --compare a b");
    save("b/y.pgm", BYTES("P5 1 1 255\ne"));
    expect(4, "a/y.ppm: 1 value differs", "cugray --compare a b");
    expect(1, "cugray: gone: no such folder", "cugray --compare a gone");
    cr_assert_str_eq(sh("ls b").out, "in.png\ny.pgm\n");
}

Test(compare, json_has_the_counts_for_pairs_of_equal_size) {
    cr_assert(strstr(expect(0, "", "cugray --json --compare in.png want.png").out,
                     "},\"differing\":0,\"largest_difference\":0}\n"));
    save("deep.png", png_make(expected_scaled(gray, 65535), (PngStyle){0}));
    save("turned.png", png_make(expected_upright(gray, 6), (PngStyle){0}));
    *image_pixel(gray, 7, 2) += 2;
    *image_pixel(gray, 1, 9) -= 6;
    save("want.png", png_make(gray, (PngStyle){0}));
    const char *json = expect(4, "differs", "cugray --json --tolerance 2 --compare in.png want.png").out;
    cr_assert(strstr(json, "\"status\":\"error\"") &&
              strstr(json, ",\"differing\":1,\"largest_difference\":6,\"first_x\":1,\"first_y\":9}\n"));
    cr_assert(strstr(expect(0, "", "cugray --json --tolerance 6 --compare in.png want.png").out,
                     ",\"differing\":0,\"largest_difference\":6}\n"));
    cr_assert(strstr(expect(4, "depth", "cugray --json --compare in.png deep.png").out, "\"differing\":0,"));
    cr_assert_null(strstr(expect(4, "size", "cugray --json --compare in.png turned.png").out, "differing"));
}

Test(compare, all_frames_are_counted_and_the_first_that_differs_is_drawn) {
    save("in.pgm", BYTES("P5 2 1 255\naaP5 2 1 255\nbbP5 2 1 255\ncc"));
    save("want.pgm", BYTES("P5 2 1 255\naaP5 2 1 255\nbcP5 2 1 255\nac"));
    expect(4, "2 values differ from the expected picture, by up to 2; the first at x 1, y 0 of frame 2",
           "cugray --compare in.pgm want.pgm --diff d.png");
    cr_assert(load_image("d.png").values[0] < 64 && load_image("d.png").values[1] == 255);
    expect(4, "more frames", "head -c 13 in.pgm >one.pgm; cugray --compare in.pgm one.pgm");
}

Test(compare, the_expected_content_tells_the_format) {
    save("a/jpeg.png", jpeg_make(image_make(40, 30, 3, 255, TEXTURE_NOISE, 1), (JpegStyle){0}));
    expect(0, "", "cugray -o b a && cugray --compare a b && cugray --compare a/jpeg.png b/jpeg.png");
    expect(0, "", "cugray a/jpeg.png b/jpeg.png && cugray --compare a b && cugray --compare a/jpeg.png b");
    expect(0, "",
           "cp b/jpeg.png want.golden; cugray --compare a/jpeg.png want.golden && cugray --compare "
           "a/jpeg.png - <want.golden");
    expect(4, "differ", "cugray --format jpeg --compare a/jpeg.png b/jpeg.png");
}

Test(compare, folders_get_a_picture_for_each_pair_that_differs) {
    save("a/sub/x.jpg", jpeg_plain(1));
    save("a/y.ppm", BYTES("P6 2 1 255\ndddddd"));
    save("a/z.pgm", BYTES("P5 1 1 255\nd"));
    expect(0, "", "cp in.png a; cugray -o b a && cugray --compare a b --diff a/d");
    save("a/sub/x.jpg", jpeg_plain(2));
    save("b/y.pgm", BYTES("P5 2 1 255\nde"));
    save("b/z.pgm", BYTES("P5 2 1 255\ndd"));
    // The second run must not take the first one's pictures for inputs.
    for (int run = 0; run < 2; run++)
        cr_assert_eq(count_of(expect(4, "differ", "cugray --compare a b --diff a/d").err, "\n"), 3);
    cr_assert_str_eq(tree("a/d"), "sub/x.jpg.png y.ppm.png z.pgm.png ");
    for (int k = 0; k < 2; k++) {
        Image diff = load_image(k ? "a/d/y.ppm.png" : "a/d/z.pgm.png");
        cr_assert(diff.width == 2 && diff.values[0] < 64 && diff.values[1] == 255);
    }
    expect(2, "a folder of its own", "cugray --compare a b --diff b");
    expect(2, "takes a folder", "cugray --compare a b --diff d.png");
    expect(1, "cugray: in.png/d", "cugray --compare a b --diff in.png/d");
}

Test(compare, expected_pictures_without_an_input_are_named) {
    save("a/sub/x.ppm", BYTES("P6 1 1 255\nddd"));
    save("b/notes.txt", BYTES("no picture"));
    expect(0, "",
           "cp in.png a; cp in.png a/gone.png; cugray -o b/ a && cugray --compare a ./b/ && rm a/gone.png");
    cr_assert_eq(count_of(expect(0, "b/gone.png: warning: no input", "cugray --compare a b").err, "\n"), 1);
    expect(1, "b/gone.png: no input", "cugray --strict --compare a b");
    expect(1, "b/gone.png: no input", "cugray -q --strict --compare a b");
    expect(0, "", "cugray -q --compare a b && cugray --shard 1/2 --compare a b");
}
