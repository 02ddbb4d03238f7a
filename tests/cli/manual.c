// Runs the manual's examples as they are written. Each gets a new folder with the files of
// `enter_with_files`. In Markdown, an example is any block fenced as `sh`, unless a comment "<!-- not run:
// WHY -->" stands above it.
#include "support/shell.h"

// 600 by 900 pixels at 300 to the inch, which is 11,811 to the metre.
static Span scanned_page(void) {
    Span page = png_make(image_make(600, 900, 3, 255, TEXTURE_FLAT, 1), (PngStyle){0});
    return png_with_chunk(page, "IDAT", png_chunk("pHYs", BYTES("\0\0\x2E\x23\0\0\x2E\x23\1")));
}

// Stands in for Slurm: sbatch --array=FIRST-LAST --wrap COMMAND
static const char sbatch[] = "#!/bin/bash -e\n"
                             "range=${1#--array=}; [ \"$2\" = --wrap ]\n"
                             "for k in $(seq ${range/-/ }); do SLURM_ARRAY_TASK_ID=$k sh -c \"$3\"; done\n";

static void enter_with_files(void) {
    enter_sandbox();
    save("files/in.png", load(source_path("samples/colour/wheel.png")));
    save("files/expected.png", load(source_path("samples/gray/wheel.png")));
    save("files/in.jpg", jpeg_plain(1));
    save("bin/sbatch", span_of_text(sbatch));
    expect(0, "", "chmod +x bin/sbatch && cp -r '%s' files/photos", source_path("samples/colour"));
}

TestSuite(manual, .init = enter_with_files, .fini = leave_sandbox, .timeout = 600);

// What it writes is left in run/.
static void run_example(const char *example) {
    static const char *const other_programs[] = {"tesseract", "ffmpeg", "parallel", "img2pdf"};
    for (size_t k = 0; k < COUNT_OF(other_programs); k++)
        if (strstr(example, other_programs[k]))
            need_program(other_programs[k]);
    Result result = sh("set -e; export PATH=$PWD/bin:$PATH OMP_THREAD_LIMIT=1\n"
                       "rm -rf run; cp -r files run; cd run\n%s",
                       example);
    cr_assert_eq(result.status, 0, "%s\nexit %d; it said:\n%.3000s", example, result.status, result.err);
}

// For a list from which a reader picks one line, so that no line may depend on another.
static size_t run_each_line(const char *lines) {
    size_t count = 0;
    for (const char *end; (end = strchr(lines, '\n')); lines = end + 1, count++)
        run_example(text("%.*s", (int)(end - lines), lines));
    return count;
}

// Moves `rest` past the next example of a Markdown page, and returns its lines. NULL if there is none.
static const char *next_example(const char **rest) {
    for (const char *fence; (fence = strstr(*rest, "\n```"));) {
        const char *above = fence;
        while (above > *rest && above[-1] != '\n')
            above--;
        const char *body = strchr(fence + 1, '\n'), *end = body ? strstr(body, "\n```") : NULL;
        cr_assert(end, "this block does not end: %.200s", fence);
        *rest = end + strlen("\n```");
        if (span_has(span_of_text(fence), 0, "\n```sh\n", 7) && strncmp(above, "<!-- not run: ", 14) != 0)
            return text("%.*s", (int)(end - body), body + 1);
    }
    return NULL;
}

static const char *page(const char *name) {
    Span file = load(source_path(name));
    cr_assert(file.data, "%s", name);
    return (const char *)file.data;
}

// Otherwise an example could go untried for want of its label.
Test(manual, each_block_of_the_readme_and_the_recipes_names_its_language) {
    static const char *const names[] = {"README.md", "docs/recipes.md"};
    for (size_t k = 0; k < COUNT_OF(names); k++)
        cr_assert_eq(count_of(page(names[k]), "```"),
                     2 * (count_of(page(names[k]), "\n```sh\n") + count_of(page(names[k]), "\n```text\n") +
                          count_of(page(names[k]), "\n```json\n")),
                     "%s has a block that is not sh, text or json, or is indented", names[k]);
}

Test(manual, each_line_of_the_readme_works_by_itself) {
    size_t count = 0;
    for (const char *rest = page("README.md"), *example; (example = next_example(&rest));)
        count += run_each_line(example);
    cr_assert_geq(count, 5);
}

Test(manual, each_example_of_the_docs_works_by_itself) {
    const char *pages = expect(0, "", "cat '%s'/*.md", source_path("docs")).out;
    size_t count = 0;
    for (const char *example; (example = next_example(&pages)); count++)
        run_example(example);
    cr_assert_geq(count, 7);
}

// An example is indented by two spaces, and two more part it from its explanation.
Test(manual, each_example_of_the_help_works_by_itself) {
    const char *examples = "sed -nE '/^Examples:/,/^$/ { /^  [^ ]/ { s/^  //; s/  .*//; p } }'";
    cr_assert_geq(run_each_line(expect(0, "", "cugray --help | %s", examples).out), 6);
}

Test(manual, the_man_pages_examples_work) {
    const char *examples = "sed -n '/^.SH EXAMPLES/,/^.SH/ { /^.nf/,/^.fi/ { s/\\\\-/-/g; /^[^.]/p } }'";
    const char *lines = expect(0, "", "%s '%s'", examples, source_path("packaging/cugray.1")).out;
    cr_assert_geq(count_of(lines, "cugray "), 3);
    run_example(lines);
}

Test(manual, the_ocr_recipe_keeps_the_size_of_the_page) {
    const char *rest = strstr(page("docs/recipes.md"), "## Scans and OCR");
    cr_assert(rest);
    save("files/photos/wheel.png", scanned_page());
    run_example(next_example(&rest));
    // Two inches by three, in points.
    cr_assert_str_eq(expect(0, "", "grep -ao 'MediaBox [^]]*' run/page.pdf").out,
                     "MediaBox [0 0 144.00 216.00\n");
}
