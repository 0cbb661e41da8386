#include "cli/run/progress.h"

#include <math.h>
#include <stdio.h>

#include "cli/common/console.h"
#include "io/mdout.h"

#define CALL_SECONDS 0.4
#define REDRAW_SECONDS 0.25
#define MAX_GROWTH 16 /* of a call's length, since a few steps are timed poorly */

void pace_start(Pace *pace, int shows_progress)
{
    *pace = (Pace){.began = console_clock(), .longest = 1, .shows_progress = shows_progress};
}

double pace_seconds(const Pace *pace)
{
    return console_clock() - pace->began;
}

long long pace_next(Pace *pace, long long left)
{
    pace->call_began = console_clock();
    return left <= pace->longest + pace->longest / 2 ? left : pace->longest;
}

void pace_took(Pace *pace, long long steps)
{
    const double fitting = (double)steps * CALL_SECONDS / fmax(console_clock() - pace->call_began, 1e-6);
    /* A short call before an output is mostly overhead, and says little about long ones. */
    if (steps < pace->longest && fitting > (double)steps)
        return;
    pace->longest = (long long)fmax(1, fmin(fitting, (double)steps * MAX_GROWTH));
}

void pace_show(Pace *pace, const char *unit, long long done, long long total, double time_step)
{
    const double now = console_clock(), seconds = now - pace->began;
    if (!pace->shows_progress || done == 0 || now - pace->shown_at < REDRAW_SECONDS)
        return;
    pace->shown_at = now;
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

void pace_hide(Pace *pace)
{
    if (pace->shown_at != 0)
        console_progress(NULL);
    pace->shown_at = 0;
}
