#include "cli/common/console.h"

#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

#include "io/file_output.h"

static atomic_int stop_signal;

/* Schedulers send the last three as a warning, some time before they kill a job. */
static const struct {
    int number;
    const char *name;
} STOP_SIGNALS[] = {{SIGTERM, "SIGTERM"}, {SIGINT, "SIGINT"},   {SIGHUP, "SIGHUP"},
                    {SIGUSR1, "SIGUSR1"}, {SIGUSR2, "SIGUSR2"}, {SIGXCPU, "SIGXCPU"}};

enum {
    STOP_SIGNAL_COUNT = sizeof STOP_SIGNALS / sizeof *STOP_SIGNALS
};

/* Not through stdio, which would wait for a blocked pipe even after a signal. */
static void print_message(const char *kind, const char *message)
{
    char line[ERROR_MESSAGE_SIZE + 32];
    Error ignored;
    (void)snprintf(line, sizeof line, "bornwald: %s%.*s\n", kind, ERROR_MESSAGE_SIZE, message);
    (void)file_write(STDERR_FILENO, span_of(line), &ignored);
}

void console_error(const char *message)
{
    print_message("", message);
}

void console_warning(const char *message)
{
    print_message("warning: ", message);
}

void console_problems(const Problems *problems, int with_warnings)
{
    int errors_shown = 0;
    for (int i = 0; i < problems->kept; i++) {
        const Problem *problem = &problems->item[i];
        errors_shown += problem->is_error;
        if (problem->is_error || with_warnings)
            print_message(problem->is_error ? "" : "warning: ", problem->message);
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

void console_note_signal(int number)
{
    int none = 0;
    atomic_compare_exchange_strong(&stop_signal, &none, number);
    file_limit_waiting();
}

void console_catch_signals(void)
{
    struct sigaction action = {.sa_flags = SA_RESTART}, before;
    sigemptyset(&action.sa_mask);
    action.sa_handler = console_note_signal;
    for (int i = 0; i < STOP_SIGNAL_COUNT; i++) {
        const int number = STOP_SIGNALS[i].number;
        /* One that the caller has set to be ignored, as nohup does SIGHUP, stays so. A shell does that to
         * SIGINT for any job in the background, without being asked. */
        if (number == SIGTERM || number == SIGINT ||
            (sigaction(number, NULL, &before) == 0 && before.sa_handler != SIG_IGN))
            sigaction(number, &action, NULL);
    }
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
    for (int i = 0; i < STOP_SIGNAL_COUNT; i++)
        if (STOP_SIGNALS[i].number == number)
            return STOP_SIGNALS[i].name;
    return "a signal";
}
