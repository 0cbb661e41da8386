#include "cli/common/console.h"

#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <time.h>

static atomic_int stop_signal;

void console_error(const char *message)
{
    (void)fprintf(stderr, "bornwald: %s\n", message);
}

void console_problems(const Problems *problems, int with_warnings)
{
    int errors_shown = 0;
    for (int i = 0; i < problems->kept; i++) {
        const Problem *problem = &problems->item[i];
        errors_shown += problem->is_error;
        if (problem->is_error || with_warnings)
            (void)fprintf(stderr, "bornwald: %s%s\n", problem->is_error ? "" : "warning: ", problem->message);
    }
    if (problems->error_count > errors_shown)
        (void)fprintf(stderr, "bornwald: and %d more errors\n", problems->error_count - errors_shown);
}

double console_clock(void)
{
    struct timespec now = {0, 0};
    (void)clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

void console_progress(const char *text)
{
    (void)fprintf(stderr, "\r%s\033[K", text ? text : "");
}

static void note_signal(int number)
{
    int none = 0;
    atomic_compare_exchange_strong(&stop_signal, &none, number);
}

void console_catch_signals(void)
{
    struct sigaction action = {.sa_flags = SA_RESTART}, before;
    sigemptyset(&action.sa_mask);
    action.sa_handler = note_signal;
    sigaction(SIGTERM, &action, NULL);
    sigaction(SIGINT, &action, NULL);
    /* Under nohup SIGHUP is ignored, and stays so. */
    if (sigaction(SIGHUP, NULL, &before) == 0 && before.sa_handler != SIG_IGN)
        sigaction(SIGHUP, &action, NULL);
    action.sa_handler = SIG_IGN;
    sigaction(SIGPIPE, &action, NULL);
    sigaction(SIGXFSZ, &action, NULL);
}

int console_signal(void)
{
    return atomic_load(&stop_signal);
}

const char *console_signal_name(int number)
{
    if (number == SIGINT)
        return "SIGINT";
    return number == SIGHUP ? "SIGHUP" : "SIGTERM";
}
