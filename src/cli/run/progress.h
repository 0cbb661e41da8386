/* Cuts a run into calls of the library that are long enough to cost nothing, and short enough for signals and
 * the progress line. The trajectory does not depend on the cuts. */
#ifndef BW_CLI_RUN_PROGRESS_H
#define BW_CLI_RUN_PROGRESS_H

typedef struct Progress {
    double began; /* console_clock at the first step */
    double call_began;
    long long longest; /* the most steps to take in one call */
    int is_visible;    /* the progress line is wanted */
    double shown_at;   /* 0 if there is no line on the terminal */
} Progress;

void progress_start(Progress *progress, int is_visible);
double progress_seconds(const Progress *progress);

/* How many of the `left` steps before the next output to take at once; progress_took follows the call. */
long long progress_next(Progress *progress, long long left);
void progress_took(Progress *progress, long long steps);

/* `unit` is "step", "cycle" or "frame"; `total` is 0 if unknown; `time_step` is 0 outside dynamics. */
void progress_show(Progress *progress, const char *unit, long long done, long long total, double time_step);
void progress_hide(Progress *progress);

#endif
