/* What the program has to do with its terminal and its process: messages, the progress line and signals. */
#ifndef BW_CLI_COMMON_CONSOLE_H
#define BW_CLI_COMMON_CONSOLE_H

#include "io/problems.h"

enum {
    EXIT_REFUSED = 1,  /* bad input, or any other error */
    EXIT_USAGE = 2,    /* a bad command line */
    EXIT_UNSTABLE = 3, /* the system blew up during the run */
    EXIT_SIGNAL = 128  /* plus the signal's number: stopped, with a restart */
};

void console_error(const char *message);
void console_warning(const char *message);
void console_problems(const Problems *problems, int with_warnings);

/* Seconds from an arbitrary start. */
double console_clock(void);

/* Rewrites the progress line on standard error; NULL removes it. */
void console_progress(const char *text);

/* From here on SIGTERM, SIGINT, SIGHUP, SIGUSR1, SIGUSR2 and SIGXCPU only set a flag and limit the wait for
 * pipes, and a closed pipe or a limit on file size is an error of the write that meets it. */
void console_catch_signals(void);
/* The first of those signals that came; 0 if none. Any thread may ask. */
int console_signal(void);
/* As if that signal had come. */
void console_note_signal(int number);
const char *console_signal_name(int number);

#endif
