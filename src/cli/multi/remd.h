/* Replica exchange, in AMBER's order: an attempt, then nstlim steps, numexchg times. Under -rem 1 replicas
 * trade temperatures, so each one's files follow one continuous trajectory. Under -rem 3 they trade
 * configurations, so each one's files keep one Hamiltonian. */
#ifndef BW_CLI_MULTI_REMD_H
#define BW_CLI_MULTI_REMD_H

#include "cli/multi/members.h"

/* Refuses mdin files that cannot exchange, and a log that is in the way. Changes no file. */
void exchange_check(const GroupPlan *plan, Problems *problems);

/* Takes prepared members to their end. Collective. When one replica stops, all stop at the next attempt. */
void exchange_run(Group *group);

#endif
