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
