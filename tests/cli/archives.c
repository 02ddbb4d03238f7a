// Archives in, archives out. Real programs make the inputs where they can, and read all results.
#include "support/shell.h"
#include "support/tar_files.h"

SANDBOXED_SUITE(archives);

static const char *const kinds[] = {"tar", "tgz", "zip"};

// set/ and set.tar, set.tgz and set.zip, and in want/ what each should give.
static void save_set(void) {
    need_program("zip");
    for (uint64_t k = 0; k < 12; k++) {
        Image photo = image_make(k == 2 ? 900 : 60, k == 2 ? 700 : 40, 3, 255, TEXTURE_PHOTO, k);
        save(text("set/%02d.%s", (int)k, k % 2 ? "jpg" : "png"),
             k % 2 ? jpeg_make(photo, (JpegStyle){0}) : png_make(photo, (PngStyle){0}));
        save(text("set/%02d.cls", (int)k), span_of_text(text("%d", (int)k)));
    }
    save("set/sub/deep.PPM", BYTES("P6 1 1 255\nabc"));
    save("set/.hidden.png", png_plain(1));
    save("set/empty", BYTES(""));
    save("set/inner.tar", TAR(tar_file("a.png", png_plain(2))));
    expect(
        0, "",
        "seq 400000 >set/05.long; chmod 751 set/01.jpg; find set -exec touch -d '2020-02-02 02:02:02' {} +\n"
        "cp -a set want; rm want/sub/*; cugray -f -o want set; cd set; find * .h* | sort >../order\n"
        "tar cf ../set.tar --no-recursion -T ../order; gzip <../set.tar >../set.tgz; zip -q ../set.zip -@ "
        "<../order");
}

static const char *names_in(const char *archive) {
    return expect(0, "", "tar --quoting-style=literal -tf %s | tr '\\n' ' '", archive).out;
}

static Span member_of(const char *archive, const char *name) {
    expect(0, "", "tar -xOf %s '%s' >member", archive, name);
    return load("member");
}

static void expect_gray_member(const char *archive, const char *name, Span original) {
    member_of(archive, name);
    expect_image("member", gray_of_file(original));
}

Test(archives, every_client_reads_what_a_folder_would_give) {
    static const char *const clients[] = {"tar xf ../o.tar",
                                          "tar xzf ../o.tgz",
                                          "bsdtar xf ../o.tar",
                                          "bsdtar xf ../o.tgz",
                                          "bsdtar xf ../o.zip",
                                          "bsdtar xf - < <(cat ../o.zip)",
                                          "unzip -q ../o.zip",
                                          "python3 -W ignore -m tarfile -e ../o.tar .",
                                          "python3 -W ignore -m tarfile -e ../o.tgz .",
                                          "python3 -m zipfile -e ../o.zip ."};
    need_program("bsdtar");
    need_program("unzip");
    need_program("python3");
    save_set();
    for (size_t k = 0; k < COUNT_OF(kinds); k++)
        expect(0, "", "cugray set.%s o.%s", kinds[k], kinds[k]);
    for (size_t k = 0; k < COUNT_OF(clients); k++)
        expect(0, "", "rm -rf got; mkdir got; cd got; %s && diff -r . ../want >&2", clients[k]);
    expect_image("got/02.png", gray_of_file(load("set/02.png")));
    expect(0, "", "gzip -t o.tgz");
}

Test(archives, members_keep_their_order_modes_and_times) {
    need_program("bsdtar");
    save_set();
    const char *list = "bsdtar cf - --format=mtree --options='!all,mode,time,type'";
    for (size_t k = 0; k < COUNT_OF(kinds); k++) {
        expect(0, "", "cugray set.%s o.%s", kinds[k], kinds[k]);
        expect(0, "", "diff <(bsdtar tf set.%s | sed s/PPM/pgm/) <(bsdtar tf o.%s) >&2", kinds[k], kinds[k]);
        const char *got = expect(0, "", "%s @o.%s", list, kinds[k]).out;
        cr_assert_str_eq(got, expect(0, "", "%s @set.%s | sed s/PPM/pgm/", list, kinds[k]).out);
        cr_assert(strstr(got, "mode=751"), "%s", got);
    }
    expect(0, "", "touch -d '2021-01-01 00:00:00.25' set/00.png; tar cf p.tar --format=pax set/00.png");
    cr_assert(strstr(expect(0, "", "cugray p.tar - | tar tv --full-time").out, "00:00:00.25"));
}

Test(archives, the_bytes_are_the_same_whichever_way_they_go) {
    save_set();
    for (size_t k = 0; k < COUNT_OF(kinds); k++)
        expect(0, "",
               "set -e; in=set.%s; cugray -j1 $in o; cugray -j7 $in - | cmp - o; cp $in plain; cugray plain "
               "- | cmp - o\n"
               "dd bs=777 status=none <$in | LC_ALL=C.UTF-8 cugray - - | cmp - o\n"
               "(echo x; cat $in) >late; (read -r; cugray - -) <late | cmp - o\n"
               "cugray -o dir $in; cmp dir/$in o; cugray $in two/; cmp two/$in o; rm o",
               kinds[k]);
    cr_assert(span_has(load("dir/set.tgz"), 4, "\0\0\0\0", 4), "gzip's header holds no time");
}

// There several workers write at once.
Test(archives, a_tar_in_memory_is_the_same_as_elsewhere) {
    save("a.png", png_make(image_make(400, 300, 3, 255, TEXTURE_NOISE, 1), (PngStyle){0}));
    expect(0, "",
           "seq 30000 >b.txt; tar cf in.tar --hard-dereference $(yes a.png b.txt | head -200); cugray in.tar "
           "- >want");
    expect(0, "",
           "d=$(mktemp -d -p /dev/shm); trap 'rm -r $d' EXIT; cugray -j8 in.tar $d/o && cmp $d/o want &&\n"
           "(ulimit -f $(($(stat -c %%s want) / 1024)); cugray -j8 in.tar $d/p) && cmp $d/p want");
    expect(1, "File too large",
           "d=$(mktemp -d -p /dev/shm); trap 'rmdir $d' EXIT; ulimit -f 9000; cugray -j8 in.tar $d/o");
}

// Past 256 MB it gets huge pages, ahead of its contents. It has 267 MB, and the first size has no room for
// those.
Test(archives, a_long_tar_in_memory_needs_no_more_room_than_its_size) {
    if (sh("mkdir memory; unshare -rm mount -t tmpfs none memory").status != 0)
        cr_skip_test("no file system can be mounted");
    save("a.png", png_make(image_make(2000, 2000, 1, 255, TEXTURE_DRAWING, 1), (PngStyle){0}));
    expect(0, "",
           "tar cf in.tar --hard-dereference $(yes a.png | head -70); cugray --format pgm in.tar - | cksum "
           ">want");
    expect(0, "",
           "unshare -rm sh -ec 'for size in 268m 4g; do mount -t tmpfs -o size=$size none memory\n"
           "cugray -j4 --format pgm in.tar memory/o; cksum <memory/o | cmp - want; umount memory; done'");
}

Test(archives, several_go_under_a_folder_with_other_files) {
    save_set();
    expect(0, "",
           "cp set.tgz a.TAR.GZ; cp set.zip b.cbz; echo b.cbz | cugray -j3 --format pgm -o out set.t* "
           "set/00.png a.TAR.GZ set.zip --files-from -");
    cr_assert_str_eq(tree("out"), "00.pgm a.TAR.GZ b.cbz set.tar set.tgz set.zip ");
    expect(0, "", "for f in set.* a.TAR.GZ b.cbz; do cugray --format pgm $f - | cmp - out/$f || exit; done");
    cr_assert(strstr(names_in("out/set.tar"), "00.cls 00.pgm 01.cls 01.pgm "));
    expect(0, "", "mkdir walked; cp set.tar set/00.png walked; cugray -o w walked");
    cr_assert_str_eq(tree("w"), "00.png ");
    expect(1, "not a PNG", "cp set.tar unnamed; cugray -o w unnamed");
    expect(1, "not a tar", "echo text >t.tar; cugray -o w t.tar");
    expect(0, "", "for k in 1 2 3; do cugray --shard $k/3 -o shards set.* a.TAR.GZ b.cbz; done");
    cr_assert_str_eq(tree("shards"), "a.TAR.GZ b.cbz set.tar set.tgz set.zip ");
}

Test(archives, no_file_is_replaced_unasked_and_never_the_input) {
    Span tar = TAR(tar_file("a.png", png_plain(1)));
    save("in.tar", tar);
    save("old.tar", BYTES("old"));
    expect(1, "use -f", "cugray in.tar old.tar");
    expect(1, "use -f", "touch -d 2000-01-01 old.tar; cugray --update in.tar old.tar");
    expect(0, "", "cugray --skip-existing in.tar old.tar");
    cr_assert(span_equal(load("old.tar"), BYTES("old")));
    expect(0, "", "cugray -f --update in.tar old.tar");
    expect_gray_member("old.tar", "a.png", png_plain(1));
    expect(1, "never replaces", "cugray -f in.tar in.tar");
    expect(1, "never replaces", "cugray -f -o . in.tar");
    expect(1, "never replaces", "ln -s in.tar link.tar; cugray -f - link.tar <in.tar");
    expect(1, "leads to the input", "cugray in.tar - >>in.tar");
    cr_assert(span_equal(load("in.tar"), tar));
}

Test(archives, the_output_must_be_named_for_its_kind) {
    save("in.tar", TAR(tar_file("a.png", png_plain(1))));
    save("a.png", png_plain(1));
    expect(1, "o.png: is named like a picture", "cugray in.tar o.png");
    expect(1, "o.zip: is named like another kind", "cugray in.tar o.zip");
    expect(1, "another kind", "cat in.tar | cugray - o.tar.gz");
    expect(1, "another kind", "gzip <in.tar | cugray - o.tar");
    expect(1, "another kind", "cugray in.tar o.tar.zst");
    expect(2, "the input is one picture", "cugray a.png o.tar");
    expect(1, "in.tar: --compare takes no archives", "cugray --compare in.tar in.tar");
    expect(1, "in.tar: --compare takes no archives", "cugray --compare a.png in.tar");
    expect(1, "holds no tar", "gzip <a.png | cugray - -");
    cr_assert_str_eq(tree("."), "a.png in.tar ");
    expect(0, "", "cugray in.tar o.tar.part && tar tf o.tar.part");
}

Test(archives, a_first_name_may_start_as_a_picture_does) {
    static const char *const names[] = {"P1000123.png", "BMW.png", "GIF89a.png"};
    for (size_t k = 0; k < COUNT_OF(names); k++) {
        save("in", TAR(tar_file(names[k], png_plain(1))));
        expect(0, "", "dd bs=5 status=none <in | cugray - - >o");
        expect_gray_member("o", names[k], png_plain(1));
    }
}

Test(archives, one_without_pictures_is_no_error) {
    save("text.tar", TAR(tar_file("a.txt", BYTES("a"))));
    save("none.zip", BYTES("PK\5\6\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0"));
    expect(0, "",
           "tar cf none.tar -T /dev/null; gzip -k none.tar; cugray -o out *.tar *.zip *.gz; cugray - - "
           "<none.tar | cmp - none.tar");
    cr_assert_str_eq(names_in("out/text.tar"), "a.txt ");
    expect(0, "", "cmp none.zip out/none.zip && zcat out/none.tar.gz | cmp - none.tar");
    expect(1, "not a PNG", "cp none.tar zeros.png; cugray zeros.png o.png");
}

// Names.

Test(archives, names_that_would_meet_are_kept_apart_and_equal_ones_stay_equal) {
    save("in.tar", TAR(tar_file("a.jpg", jpeg_plain(1)), tar_file("./a.png", png_plain(2)),
                       tar_file("a.jpg", jpeg_plain(3)), tar_file("a.png.jpg", jpeg_plain(4)),
                       tar_file("b/a.png", png_plain(5)), tar_file("./a.png", png_plain(6))));
    Result result = expect(0,
                           "in.tar:./a.png: warning: another member has the same name but for its extension, "
                           "so this one's is a.png.png",
                           "cugray --format png in.tar o.tar");
    cr_assert_eq(count_of(result.err, "\n"), 3);
    cr_assert_str_eq(names_in("o.tar"), "a.png ./a.png.png a.png a.png.jpg.png b/a.png ./a.png.png ");
}

Test(archives, links_follow_their_targets) {
    save("in.tar", TAR(tar_header("early.jpg", '2', 0, "d/b.jpg"), tar_file("d/a.png", png_plain(1)),
                       tar_file("d/a.jpg", jpeg_plain(2)), tar_file("d/b.jpg", jpeg_plain(3)),
                       tar_header("hard.jpg", '1', 0, "d/a.jpg"), tar_header("e/soft", '2', 0, "../d/a.jpg"),
                       tar_file("page.gif", BYTES("<html>")), tar_header("same.gif", '1', 0, "page.gif"),
                       tar_header("folder.jpg/", '5', 0, "")));
    expect(0, "", "cugray -q --format png in.tar - | tar x");
    expect_image("early.png", gray_of_file(jpeg_plain(3)));
    expect_image("hard.png", gray_of_file(jpeg_plain(2)));
    expect_image("e/soft", gray_of_file(jpeg_plain(2)));
    expect(0, "", "[ same.gif -ef page.gif -a -d folder.jpg ]");
}

Test(archives, a_tars_names_keep_their_bytes_and_nothing_is_unpacked) {
    static const char *const formats[] = {"gnu", "pax"};
    const char *names[] = {"e\xCC\x81.png", "\xC3\xA9.png", "latin\xE9.png", "a\\b.png",
                           text("%0200d\xCC\x81.png", 1)};
    for (size_t k = 0; k < COUNT_OF(names); k++)
        save(text("in/%s", names[k]), png_plain(1));
    for (size_t k = 0; k < 2 * COUNT_OF(formats); k++) {
        expect(0, "", "LC_ALL=C.UTF-8 tar cf in.tar --format=%s in; LC_ALL=%s cugray -f in.tar o.tar",
               formats[k / 2], k % 2 ? "C" : "C.UTF-8");
        expect(0, "", "export LC_ALL=C.UTF-8; diff <(tar tf in.tar 2>&-) <(tar tf o.tar 2>&-) >&2");
    }
    save("box/up.tar", TAR(tar_file("../up.png", png_plain(1)), tar_file("/root.txt", BYTES("x")),
                           tar_file("bad\n\033.png", BYTES("x"))));
    expect(1, "up.tar:bad\\n\\x1b.png: not a", "cd box; cugray up.tar o.tar");
    cr_assert_str_eq(expect(0, "", "tar -Ptf box/o.tar; ls box up.png 2>&- || true").out,
                     "../up.png\n/root.txt\nbox:\no.tar\nup.tar\n");
}

Test(archives, a_zip_keeps_its_names_their_encoding_and_its_comment) {
    need_program("python3");
    save("a.png", png_plain(1));
    expect(0, "",
           "python3 -c \"import zipfile; z = zipfile.ZipFile('in.zip', 'w'); z.comment = b'credits' * 5000\n"
           "z.write('a.png', '\\u6f2b\\u753b.png'); z.write('a.png', 'oldX.png'); z.close()\" && sed -i "
           "'s/oldX/old\\x82/g' in.zip");
    cr_assert_str_eq(
        expect(0, "",
               "cugray in.zip o.zip && python3 -c \"import zipfile; z = zipfile.ZipFile('o.zip')\n"
               "print(ascii(z.namelist()), z.comment[34993:], z.testzip())\"")
            .out,
        "['\\u6f2b\\u753b.png', 'old\\xe9.png'] b'credits' None\n");
}

// As PowerShell writes them. libarchive makes slashes of these.
Test(archives, a_zips_name_may_have_backslashes_and_accents) {
    need_program("python3");
    save("a.png", png_plain(1));
    cr_assert_str_eq(
        expect(0, "",
               "python3 -c \"import zipfile; z = zipfile.ZipFile('in.zip', 'w')\n"
               "z.write('a.png', '\\xe9' + chr(92) + 'a.png'); z.close()\" && cugray in.zip o.zip &&\n"
               "python3 -c \"import zipfile\n"
               "print(ascii(zipfile.ZipFile('o.zip').namelist()[0].replace(chr(92), '/')))\"")
            .out,
        "'\\xe9/a.png'\n");
}

// Members that are not converted.

Test(archives, a_hard_link_to_what_is_copied_does_not_pass_for_a_gray_picture) {
    save("in.tar", TAR(tar_file(".blob", jpeg_plain(1)), tar_header("a.jpg", '1', 0, ".blob")));
    expect(0, "in.tar:a.jpg: warning: passed over: a hard link", "cugray --format png in.tar o.tar");
    cr_assert_str_eq(names_in("o.tar"), ".blob a.jpg ");
    expect(1, "--strict", "cugray --strict in.tar s.tar");
    cr_assert_str_eq(names_in("s.tar"), ".blob ");
}

Test(archives, a_member_that_fails_is_named_and_left_out) {
    save("in.tar", TAR(tar_file("a.png", png_plain(1)), tar_file("cut.png", (Span){png_plain(1).data, 60}),
                       tar_file("cut.cls", BYTES("1")), tar_header("link.png", '1', 0, "cut.png"),
                       tar_file("z.jpg", jpeg_plain(1))));
    Result result = expect(1, "in.tar:cut.png: the file is cut short", "cugray --json in.tar o.tar");
    cr_assert(strstr(result.err, "in.tar:link.png: left out"));
    cr_assert_str_eq(names_in("o.tar"), "a.png cut.cls z.jpg ");
    cr_assert(
        strstr(
            result.out,
            "{\"input\":\"in.tar\",\"member\":\"a.png\",\"output\":\"o.tar\",\"status\":\"ok\",\"width\":") &&
            strstr(result.out, "\"member\":\"cut.png\",\"output\":\"o.tar\",\"status\":\"error\""),
        "%s", result.out);
    cr_assert(count_of(result.out, "\n") == 4 && count_of(result.out, "\"member\"") == 4);
    cr_assert_str_eq(expect(0, "", "cugray --json --skip-existing in.tar o.tar").out,
                     "{\"input\":\"in.tar\",\"output\":\"o.tar\",\"status\":\"skipped\"}\n");
    cr_assert(strstr(expect(1, "use -f", "cugray --json in.tar o.tar").out,
                     "{\"input\":\"in.tar\",\"output\":\"o.tar\",\"status\":\"error\""));
}

Test(archives, what_a_walk_passes_over_is_copied_with_its_warning) {
    save("in.tar", TAR(tar_file("page.webp", BYTES("<html>")), tar_file("bare", png_plain(1)),
                       tar_file("b.php", png_plain(2))));
    Result result = expect(0, "in.tar:page.webp: warning: passed over: not a", "cugray in.tar o.tar");
    cr_assert(strstr(result.err, "does not know: 2 PNG\n") && count_of(result.err, "\n") == 2, "%s",
              result.err);
    cr_assert(span_equal(member_of("o.tar", "page.webp"), BYTES("<html>")) &&
              span_equal(member_of("o.tar", "bare"), png_plain(1)));
    expect(0, "in.tar:b.php: passed over: PNG",
           "cat in.tar | cugray -v /dev/stdin - 2>&1 >p.tar | sed s,/dev/stdin,in.tar, >&2; cmp o.tar p.tar");
    cr_assert_eq(count_of(expect(1, "--strict", "cugray --strict in.tar s.tar").err, "\n"), 3);
}

Test(archives, a_picture_of_over_two_gigabytes_fails_from_its_header) {
    save("in.tar", tar_header("huge.png", '0', (uint64_t)3 << 30, ""));
    save("rest", TAR(tar_file("a.png", png_plain(1))));
    expect(1, "in.tar:huge.png: a picture in an archive may have 2 GB",
           "truncate -s +3G in.tar; cat rest >>in.tar; cugray in.tar o.tar");
    cr_assert_str_eq(names_in("o.tar"), "a.png ");
}

Test(archives, sparse_members_keep_their_contents) {
    expect(0, "",
           "printf 'P5 1000 1000 255\\n' >a.pgm; truncate -s +999999 a.pgm; echo >>a.pgm; cp a.pgm b.bin\n"
           "truncate -s 5M b.bin; tar cSf in.tar a.pgm b.bin; cugray -q in.tar o.tar; cugray a.pgm want");
    cr_assert(span_equal(member_of("o.tar", "a.pgm"), load("want")) &&
              span_equal(member_of("o.tar", "b.bin"), load("b.bin")));
}

Test(archives, a_sparse_member_may_end_in_a_hole_anywhere) {
    expect(0, "",
           "set -e; mkdir in; truncate -s 3M in/hole; seq 300000 >in/edge; truncate -s 1M in/edge; seq 9 "
           ">in/short\n"
           "truncate -s 2M in/edge in/short; for format in gnu pax; do tar cSf in.tar --format=$format in\n"
           "rm -rf got; mkdir got; cugray in.tar - | tar xC got; diff -r in got/in >&2; done");
}

// Damage.

// From a file and from a pipe. A stream that has had an error gets no end marker.
static void expect_no_output(Span archive, const char *message) {
    save("bad", archive);
    expect(1, message, "cugray bad out");
    expect(1, message, "cat bad 2>&- | cugray - out");
    cr_assert(!load("out").data);
    expect(1, message, "cugray bad - >stream");
    Span stream = load("stream");
    cr_assert(stream.size < 1024 ||
              !span_equal((Span){stream.data + stream.size - 1024, 1024}, tar_zeros(1024)));
    cr_assert(span_find(stream, "PK\5\6") == stream.size && sh("gzip -t stream").status != 0);
}

Test(archives, a_damaged_tar_gives_no_output) {
    Span first = tar_file("a.png", png_plain(1)), tar = TAR(first, tar_file("b.png", png_plain(2)));
    expect_no_output((Span){tar.data, 600}, "cut short");
    expect_no_output((Span){tar.data, first.size + 100}, "cut short");
    expect_no_output(
        (Span){tar_file("c.txt", image_bytes(image_make(1024, 1024, 3, 255, TEXTURE_NOISE, 1))).data,
               2 << 20},
        "cut short");
    expect_no_output(span_flip(tar, 8 * first.size), "damaged");
    expect_no_output(span_flip(tar, 8), "damaged");
    expect_no_output(span_splice(tar, first.size, 512, tar_zeros(512)), "after its end");
    expect_no_output(span_join(tar, tar), "after its end");
    expect_no_output(span_join(span_join(tar, tar_zeros(1 << 20)), BYTES("x")), "after its end");
    expect_no_output(span_join(span_join(first, tar_header("x", 'x', 12, "")),
                               span_join(BYTES("12 path=abc\n"), tar_zeros(500))),
                     "cut short");
    expect_no_output(span_join(first, tar_header("x", 'x', 12, "")), "cut short");
}

Test(archives, a_tar_without_its_end_gets_a_warning) {
    save("in.tar", tar_file("a.png", png_plain(1)));
    expect(0, "in.tar: warning: the archive lacks its end", "cugray in.tar o.tar");
    expect_gray_member("o.tar", "a.png", png_plain(1));
    expect(0, "\"warnings\":[\"the archive lacks its end", "cugray --json in.tar - >p.tar");
    expect(1, "--strict", "cugray --strict in.tar s.tar");
    cr_assert(!load("s.tar").data);
}

Test(archives, gzip_is_read_to_its_last_trailer) {
    save("in.tar", TAR(tar_file("a.png", png_plain(1))));
    expect(0, "",
           "gzip -k in.tar; cugray in.tar.gz o.tgz\n"
           "(head -c 700 in.tar | gzip; tail -c +701 in.tar | gzip; head -c 99 /dev/zero) | cugray - - | cmp "
           "- o.tgz");
    Span gzip = load("in.tar.gz");
    expect_no_output(span_flip(gzip, 8 * (gzip.size - 6)), "gzip's CRC");
    expect_no_output(span_flip(gzip, 8 * (gzip.size - 2)), "gzip's CRC");
    expect_no_output((Span){gzip.data, gzip.size - 1}, "cut short");
    expect_no_output((Span){gzip.data, gzip.size / 2}, "cut short");
    expect_no_output(span_join(gzip, BYTES("something else")), "not gzip");
}

Test(archives, a_damaged_or_encrypted_zip_gives_no_output) {
    need_program("zip");
    save("a.png", png_plain(1));
    expect(0, "",
           "seq 3000 >b.txt; zip -qX0 stored.zip a.png b.txt; zip -qX packed.zip b.txt; zip -q -P word "
           "secret.zip a.png");
    Span stored = load("stored.zip"), packed = load("packed.zip");
    expect_no_output(span_flip(stored, 800), "CRC");
    expect_no_output(span_flip(stored, 8 * span_find(stored, "2999")), "CRC");
    expect_no_output((Span){stored.data, stored.size - 30}, "cut short");
    expect_no_output(span_flip(stored, 8 * (stored.size - 12)), "damaged");
    expect_no_output(load("secret.zip"), "encrypted");
    // Its size, in the header and in the directory.
    Span small = span_splice(span_splice(packed, 22, 2, BYTES("\1\1")), span_find(packed, "PK\1\2") + 24, 2,
                             BYTES("\1\1"));
    expect_no_output(small, "damaged");
}

// The last directory in the file is then a sound one, but of another zip.
Test(archives, a_zip_that_ends_with_another_gives_no_output) {
    need_program("zip");
    save("a.png", png_plain(1));
    expect(0, "", "zip -q small.zip a.png; zip -q -fz wide.zip a.png; zip -q0 outer.zip small.zip a.png");
    Span small = load("small.zip"), wide = load("wide.zip"), outer = load("outer.zip");
    expect_no_output(span_join(wide, small), "two are joined");
    expect_no_output(span_join(small, small), "two are joined");
    expect_no_output(span_join(small, wide), "two are joined");
    expect_no_output((Span){outer.data, span_find(outer, "PK\5\6") + 40}, "cut short");
    expect(0, "", "cugray -o gray small.zip wide.zip outer.zip");
}

Test(archives, a_failed_write_or_a_missing_library_is_named) {
    save("in.tar", TAR(tar_file("a.png", png_plain(1))));
    expect(1, "/dev/full: cannot write", "cugray in.tar /dev/full");
    save("lib/libarchive.so.13", BYTES("not a library"));
    expect(1, "the package libarchive13", "LD_LIBRARY_PATH=lib:${LD_LIBRARY_PATH:-} cugray in.tar o.tar");
}

// The rest is sent only once the first member has come back, so holding that back would hang.
Test(archives, a_tar_streams) {
    save("first", tar_file("a.png", png_plain(1)));
    save("rest", TAR(tar_file("b.png", png_plain(2))));
    for (int threads = 1; threads <= 3; threads += 2) {
        expect(0, "",
               "rm -f back; mkfifo back; { cat first; head -c 600 <&3 >o.tar; cat rest; exec >&-; cat <&3 "
               ">>o.tar; } 3<back |"
               "timeout 60 cugray -j%d - - >back",
               threads);
        cr_assert_str_eq(names_in("o.tar"), "a.png b.png ");
    }
}

// The first gets its end only once the second is written, so taking them in turn would hang.
Test(archives, several_are_converted_at_once) {
    save("first", tar_file("a.png", png_plain(1)));
    save("rest", TAR(tar_file("b.png", png_plain(2))));
    expect(0, "",
           "cp rest b.tar; mkfifo a.tar; timeout 60 cugray -j2 -o out a.tar b.tar &\n"
           "{ cat first; until [ -e out/b.tar ] || ! kill -0 $!; do sleep 0.02; done; cat rest; } >a.tar; "
           "wait $!");
    cr_assert_str_eq(names_in("out/a.tar"), "a.png b.png ");
}
