// No file is ever lost.
#include "support/shell.h"

#include <sys/xattr.h>
#include <unistd.h>

static Span original;

static void enter_with_input(void) {
    enter_sandbox();
    original = png_make(image_make(600, 500, 3, 255, TEXTURE_NOISE, 1), (PngStyle){0});
    save("in.png", original);
}

TestSuite(files, .init = enter_with_input, .fini = leave_sandbox, .timeout = 600);

Test(files, a_colour_picture_is_replaced_only_with_force) {
    const Span colour[] = {png_plain(1), png_of_kind(20, 4, 4, 1), png_of_kind(26, 4, 4, 1), jpeg_plain(1),
                           BYTES("P6 1 1 255\nabc")};
    for (size_t k = 0; k < COUNT_OF(colour); k++) {
        save("o.png", colour[k]);
        expect(1, "cugray: o.png: is a colour picture, probably an original; use -f", "cugray in.png o.png");
        cr_assert(span_equal(load("o.png"), colour[k]));
        expect(0, "", "cugray -f in.png o.png");
        expect_image("o.png", gray_of_file(original));
    }
}

Test(files, anything_else_is_replaced_and_keeps_its_mode) {
    expect(0, "", "echo notes >o.png; chmod 640 o.png; cugray in.png o.png && cugray in.png o.png");
    expect(0, "", "cugray in.png o.jpg && cugray in.png o.jpg && umask 027 && cugray in.png new.png");
    cr_assert_str_eq(sh("stat -c %%a o.png new.png").out, "640\n640\n");
    expect_image("o.png", gray_of_file(original));
    cr_assert_str_eq(tree("."), "in.png new.png o.jpg o.png ");
}

Test(files, the_input_is_recognised_under_any_name) {
    expect(0, "", "cugray in.png g.png && ln -s g.png soft.png && ln g.png hard.png");
    expect(1, "the input itself", "cugray g.png ./g.png");
    expect(1, "the input itself", "cugray g.png soft.png");
    expect(1, "the input itself", "cugray g.png hard.png");
    expect(1, "the input itself", "cugray - g.png <g.png");
    expect(1, "the input itself", "cugray in.png - 1<>in.png");
    expect(0, "", "cugray -f in.png in.png");
    expect_image("in.png", gray_of_file(original));
}

Test(files, links_are_followed_and_stay_links) {
    expect(0, "",
           "mkdir d && ln -s ../target.png d/a.png && ln -s d/a.png b.png && cugray in.png b.png && cugray "
           "in.png b.png");
    expect(0, "", "test -L b.png -a -L d/a.png");
    expect_image("target.png", gray_of_file(original));
    expect(1, "symbolic links", "ln -s loop.png loop.png; cugray in.png loop.png");
}

Test(files, fifos_and_devices_are_written_not_replaced) {
    expect(0, "",
           "mkfifo from to.png; cat in.png >from & cat to.png >got.png & cugray from to.png && wait && test "
           "-p to.png");
    expect_image("got.png", gray_of_file(original));
    expect(0, "", "cugray in.png /dev/null && test -c /dev/null");
    expect(0, "", "echo head >log; cugray in.png /dev/stdout >>log && tail -c +6 log | cmp - got.png");
}

Test(files, a_failed_write_keeps_the_old_file) {
    save("o.png", BYTES("old"));
    expect(1, "cugray: o.png: cannot write: File too large", "ulimit -f 20; cugray in.png o.png");
    expect(1, "File too large", "ulimit -f 20; cugray --codec stb in.png o.png");
    expect(1, "File too large", "ulimit -f 20; cugray in.png o.jpg");
    expect(1, "No space left", "cugray in.png /dev/full");
    expect(1, "Broken pipe", "cugray in.png - | true");
    expect(1, "cugray: nowhere/o.png: cannot write", "cugray in.png nowhere/o.png");
    cr_assert_str_eq((const char *)load("o.png").data, "old");
    cr_assert_str_eq(tree("."), "in.png o.png ");
}

Test(files, a_stream_gets_no_end_marker_after_an_error) {
    save("bad.png", span_flip(original, (original.size - 14) * 8));
    expect(1, "CRC", "cugray bad.png - >o.png");
    expect(1, "CRC", "cugray --format jpeg bad.png - >o.jpg");
    expect(1, "CRC", "cugray --format pgm bad.png - >o.pgm");
    cr_assert(load("o.png").size > 0 && span_find(load("o.png"), "IEND") == load("o.png").size);
    cr_assert(load("o.jpg").size > 0 && span_find(load("o.jpg"), "\xFF\xD9") == load("o.jpg").size);
    cr_assert_lt(load("o.pgm").size, (size_t)600 * 500);
}

Test(files, messages_never_land_in_the_picture) {
    expect(0, "", "cugray -v in.png o.png >&- 2>&-");
    expect_image("o.png", gray_of_file(original));
}

Test(files, names_are_bytes) {
    const char *names[] = {"\xE5\x86\x99\xE7\x9C\x9F \xFF.png", "%d%s%n.png", "two\nlines.png",
                           text("%0251d.png", 0)};
    for (size_t k = 0; k < COUNT_OF(names); k++) {
        save(text("a/%s", names[k]), png_plain(k));
        expect(0, "", "cugray 'a/%s' '%s' && cugray 'a/%s' '%s' && cugray -o b a", names[k], names[k],
               names[k], names[k]);
        expect_image(names[k], gray_of_file(png_plain(k)));
        expect_image(text("b/%s", names[k]), gray_of_file(png_plain(k)));
    }
}

Test(files, a_picture_of_any_other_format_is_replaced_only_with_force) {
    const Span heads[] = {BYTES("RIFF\x24\0\0\0WEBPVP8 \x18\0\0\0"),
                          BYTES("GIF89a\1\0\1\0\0\0\0"),
                          BYTES("BM\x3A\0\0\0\0\0\0\0\x36\0\0\0\x28\0\0\0\1\0\0\0\1\0\0\0\1\0\x18\0"),
                          BYTES("II*\0\x08\0\0\0"),
                          BYTES("\0\0\0\x18"
                                "ftypheic\0\0\0\0mif1heic"),
                          BYTES("\0\0\0\x0CJXL \r\n\x87\n"),
                          BYTES("\0\0\0\x0CjP  \r\n\x87\n"),
                          BYTES("8BPS\0\1\0\0\0\0\0\0"),
                          BYTES("\0\0\1\0\1\0\x10\x10\0\0\1\0\x20\0\x68\4\0\0\x16\0\0\0"),
                          BYTES("FUJIFILMCCD-RAW 0201FF129502X-T1\0\0"),
                          BYTES("\0\0\0\x18"
                                "ftypcrx \0\0\0\1crx isom"),
                          BYTES("v/1\1\2\0\0\0"),
                          BYTES("qoif\0\0\0\1\0\0\0\1\3\0"),
                          BYTES("\0\0\2\0\0\0\0\0\0\0\0\0\1\0\1\0\x18\0abc"),
                          BYTES("P7\nWIDTH 1\nHEIGHT 1\nDEPTH 1\nMAXVAL 255\nENDHDR\na"),
                          BYTES("PF\n1 1\n-1.0\n"),
                          BYTES("PG ML + 8 1 1\na"),
                          BYTES("srcdocid: NONE  "),
                          BYTES("LBLSIZE=512  FORMAT='BYTE'"),
                          BYTES("<?xml version=\"1.0\"?>\n<svg/>"),
                          BYTES("<!-- by <me@example.org> --><svg/>")};
    save("small.png", png_plain(1));
    for (size_t k = 0; k < COUNT_OF(heads); k++) {
        save("o.png", heads[k]);
        expect(1, "original; use -f", "cugray small.png o.png");
        cr_assert(span_equal(load("o.png"), heads[k]), "head %zu", k);
        expect(0, "", "cugray -f small.png o.png");
        expect_image("o.png", gray_of_file(png_plain(1)));
    }
}

Test(files, text_that_starts_like_a_picture_is_none) {
    static const char *const texts[] = {
        "BMW service is due on Monday, at 9 in the morning\n", "P3 is the lowest priority\n",
        "GIF89a is the later of the two versions\n", "PF rules\n", "<html><svg/></html>"};
    save("small.png", png_plain(1));
    for (size_t k = 0; k < COUNT_OF(texts); k++) {
        save("o.png", span_of_text(texts[k]));
        expect(0, "", "cugray small.png o.png");
    }
}

Test(files, a_descriptor_is_a_stream_whatever_it_leads_to) {
    static const char *const names[] = {"/dev/fd/5", "/proc/self/fd/5",  "/dev//fd/./5",
                                        "link",      "/dev/stderr 2>&5", "/dev/stdout >&5"};
    save("small.png", png_plain(1));
    expect(0, "", "ln -s /dev/fd/5 link; cugray small.png o.png; { echo head; cat o.png; echo tail; } >want");
    for (size_t k = 0; k < COUNT_OF(names); k++)
        expect(0, "",
               "{ echo head >&5 && cugray --skip-existing small.png %s && echo tail >&5; } 5>got && cmp got "
               "want",
               names[k]);
    expect(0, "", "exec 5>gone; rm gone; cugray small.png /dev/fd/5 && cmp /dev/fd/5 o.png");
    expect(1, "the input itself", "cugray -f small.png /dev/fd/5 5>>small.png");
    // The input gets the lowest free number.
    expect(1, "Bad file descriptor", "cugray -f small.png /dev/fd/3 3>&-");
    cr_assert(span_equal(load("small.png"), png_plain(1)));
}

Test(files, a_replaced_file_keeps_its_acl_and_gains_none) {
    // As Linux stores it: the owner and user 0 may read and write, and the group and others nothing.
    const Span acl = BYTES("\2\0\0\0\1\0\6\0\xFF\xFF\xFF\xFF\2\0\6\0\0\0\0\0\4\0\0\0\xFF\xFF\xFF\xFF"
                           "\x10\0\6\0\xFF\xFF\xFF\xFF\x20\0\0\0\xFF\xFF\xFF\xFF");
    const char *name = "system.posix_acl_access";
    uint8_t got[100];
    expect(0, "", "mkdir d; echo old | tee with.png >d/without.png; chmod 640 d/without.png");
    if (setxattr("with.png", name, acl.data, acl.size, 0) != 0)
        cr_skip_test("this file system has no ACLs");
    cr_assert_eq(setxattr("d", "system.posix_acl_default", acl.data, acl.size, 0), 0);
    expect(0, "", "for o in with.png d/without.png d/new.png; do cugray in.png $o || exit; done");
    cr_assert_eq(getxattr("with.png", name, got, sizeof got), (ssize_t)acl.size);
    cr_assert_arr_eq(got, acl.data, acl.size);
    cr_assert_lt(getxattr("d/without.png", name, got, sizeof got), 0);
    cr_assert_gt(getxattr("d/new.png", name, got, sizeof got), 0);
    cr_assert_str_eq(sh("stat -c %%a with.png d/without.png").out, "660\n640\n");
}

Test(files, a_new_group_gets_no_more_than_everybody_had) {
    if (geteuid() != 0)
        cr_skip_test("only root can make a file of a group that is not its own");
    // The owner, user 0 and the group may read and write, and others read.
    const Span acl = BYTES("\2\0\0\0\1\0\6\0\xFF\xFF\xFF\xFF\2\0\6\0\0\0\0\0\4\0\6\0\xFF\xFF\xFF\xFF"
                           "\x10\0\6\0\xFF\xFF\xFF\xFF\x20\0\4\0\xFF\xFF\xFF\xFF");
    expect(0, "", "echo old | tee with.png >without.png; chown 1000:2000 with*.png; chmod 660 without.png");
    if (setxattr("with.png", "system.posix_acl_access", acl.data, acl.size, 0) != 0)
        cr_skip_test("this file system has no ACLs");
    expect(0, "",
           "for o in with*.png; do setpriv --bounding-set -chown --inh-caps -chown cugray in.png $o || exit; "
           "done");
    cr_assert_str_eq(sh("stat -c '%%a %%g' with.png without.png").out,
                     text("664 %1$u\n600 %1$u\n", getegid()));
    uint8_t got[44];
    cr_assert_eq(getxattr("with.png", "system.posix_acl_access", got, sizeof got), (ssize_t)sizeof got);
    cr_assert(span_equal((Span){got, sizeof got}, span_splice(acl, 22, 1, BYTES("\4"))));
}

Test(files, dates_are_preserved_on_request) {
    save("in/a.png", png_plain(1));
    save("in/b.jpg", jpeg_plain(1));
    expect(0, "", "tar cf in.tar in && touch -d @1000000000.25 in.tar in/* && cugray in/a.png now.png");
    cr_assert_str_neq(sh("stat -c %%Y now.png").out, "1000000000\n");
    expect(0, "",
           "set -e -- --preserve-dates; cugray $1 in/a.png new.png; cugray $1 in/a.png now.png; cugray $1 "
           "in.tar o.tar; "
           "cugray $1 -o out in; cugray $1 --format tiff -o out in; cugray $1 -f -o in in");
    const char *dates = sh("stat -c %%.2Y new.png now.png o.tar out/* in/*").out;
    cr_assert_eq(count_of(dates, "1000000000.25\n"), 9, "%s", dates);
    expect_image("in/a.png", gray_of_file(png_plain(1)));
    cr_assert_eq(
        count_of(expect(0, "", "cugray --preserve-dates --update --json -o out in").out, "\"skipped\""), 2);
}
