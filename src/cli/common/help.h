/* --help and --version, on standard output. */
#ifndef BW_CLI_COMMON_HELP_H
#define BW_CLI_COMMON_HELP_H

void print_help(void);
void print_version(void);

#endif
