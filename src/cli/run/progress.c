#include "cli/run/progress.h"

#include <math.h>
#include <stdio.h>

#include "cli/common/console.h"
#include "io/mdout.h"

#define CALL_SECONDS 0.4
#define REDRAW_SECONDS 0.25
#define MAX_GROWTH 16 /* how many times longer than the last a call may be; a short one is timed poorly */

void progress_start(Progress *progress, int is_visible)
{
    *progress = (Progress){.began = console_clock(), .longest = 1, .is_visible = is_visible};
}

double progress_seconds(const Progress *progress)
{
    return console_clock() - progress->began;
}

long long progress_next(Progress *progress, long long left)
{
    progress->call_began = console_clock();
    return left <= progress->longest + progress->longest / 2 ? left : progress->longest;
}

void progress_took(Progress *progress, long long steps)
{
    const double fitting = (double)steps * CALL_SECONDS / fmax(console_clock() - progress->call_began, 1e-6);
    /* A short call before an output is mostly overhead, and says little about long ones. */
    if (steps < progress->longest && fitting > (double)steps)
        return;
    progress->longest = (long long)fmax(1, fmin(fitting, (double)steps * MAX_GROWTH));
}

void progress_show(Progress *progress, const char *unit, long long done, long long total, double time_step)
{
    const double now = console_clock(), seconds = now - progress->began;
    if (!progress->is_visible || done == 0 || now - progress->shown_at < REDRAW_SECONDS)
        return;
    progress->shown_at = now;
    char speed[48] = "", text[160] = "";
    if (time_step > 0)
        (void)snprintf(speed, sizeof speed, "  %.1f ns/day",
                       speed_ns_per_day((Speed){done, seconds, time_step}));
    const long long left = llround(fmin(seconds * (double)(total - done) / (double)done, 1e15));
    if (total > 0)
        (void)snprintf(text, sizeof text, "%s %lld of %lld (%.0f%%)%s  %lld:%02lld:%02lld left", unit, done,
                       total, floor(100 * (double)done / (double)total), speed, left / 3600, left / 60 % 60,
                       left % 60);
    else
        (void)snprintf(text, sizeof text, "%s %lld", unit, done);
    console_progress(text);
}

void progress_hide(Progress *progress)
{
    if (progress->shown_at != 0)
        console_progress(NULL);
    progress->shown_at = 0;
}
