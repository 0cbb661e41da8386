/* Subcommands. argv[0] is the subcommand's name, and the result is the exit status. */
#ifndef BW_CLI_COMMON_COMMANDS_H
#define BW_CLI_COMMON_COMMANDS_H

int bench_command(int argc, char **argv);
int radii_command(int argc, char **argv);
int regress_command(int argc, char **argv);

/* All that either program does with its command line. `world` is NULL in the serial one. Returns the exit
 * status. */
struct Comm;
int program_run(int argc, char **argv, struct Comm *world);

#endif
