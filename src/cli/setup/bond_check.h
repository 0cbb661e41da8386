/* Bonds that are far too long in the coordinates given, most often because another program wrapped atoms into
 * the cell one by one. */
#ifndef BW_CLI_SETUP_BOND_CHECK_H
#define BW_CLI_SETUP_BOND_CHECK_H

#include "core/cell.h"
#include "io/mdin.h"
#include "io/problems.h"

/* A molecule split across the cell is an error without periodicity, or with restraints. Any other long bond
 * is a warning, as minimisation can mend it, or an error if it is too long for dynamics and `for_dynamics` is
 * set. `cell` is NULL if the file has none. */
void bond_check(const bw_system *system, const DVec *position, const Cell *cell, const Mdin *mdin,
                int for_dynamics, const char *file, Problems *problems);

#endif
