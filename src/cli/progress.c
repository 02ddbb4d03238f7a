#include "cli/progress.h"

#include "cli/text.h"

#include <sys/ioctl.h>
#include <unistd.h>

enum { BAR_CELLS = 24, REDRAW_MS = 100 };

void progress_count(Progress *progress, const Report *report) {
    if (report->error.status != STATUS_OK) {
        progress->failed++;
    } else if (report->skipped) {
        progress->skipped++;
    } else {
        progress->converted++;
        progress->on_gpu += report->on_gpu;
        progress->verified += report->verified;
        progress->pixels += report->pixels;
    }
}

static double megapixels_per_second(const Progress *progress) {
    return (double)progress->pixels / 1e3 / (now_ms() - progress->start_ms);
}

static int terminal_columns(void) {
    struct winsize size;
    return ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : 80;
}

void progress_draw(Progress *progress) {
    if (!progress->shown || (progress->on_screen && now_ms() - progress->drawn_ms < REDRAW_MS))
        return;
    size_t worked = progress->converted + progress->failed, done = worked + progress->skipped;
    progress->drawn_ms = now_ms();
    // Skipped files take no time, so they say nothing about the rest.
    double ms_a_file = (progress->drawn_ms - progress->start_ms) / (double)MAX(worked, 1);
    long left = (long)(ms_a_file * (double)(progress->total - done) / 1e3 + 1.0 / 2);
    char bar[BAR_CELLS + 1] = {0}, line[160];
    for (size_t cell = 0; cell < BAR_CELLS; cell++)
        bar[cell] = cell < done * BAR_CELLS / progress->total ? '#' : '.';
    snprintf(line, sizeof line, "[%s] %zu/%zu files  %.0f MP/s  %ld:%02ld left", bar, done, progress->total,
             megapixels_per_second(progress), left / 60, left % 60);
    fprintf(messages, "\r%.*s\033[K", terminal_columns() - 1, line);
    fflush(messages);
    progress->on_screen = true;
}

void progress_hide(Progress *progress) {
    if (!progress->on_screen)
        return;
    fputs("\r\033[K", messages);
    fflush(messages);
    progress->on_screen = false;
}

void progress_summarise(Progress *progress, bool comparing) {
    progress_hide(progress);
    if (progress->shown)
        say(NULL, "%zu %s, %zu skipped, %zu failed, in %.1f s (%.0f MP/s)", progress->converted,
            comparing ? "equal" : "converted", progress->skipped, progress->failed,
            (now_ms() - progress->start_ms) / 1e3, megapixels_per_second(progress));
}
