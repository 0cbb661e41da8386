/* The systems of dat/, for C tests. */
#ifndef BW_TEST_SYSTEMS_H
#define BW_TEST_SYSTEMS_H

#include "core/status.h"

BW_BEGIN_C

/* The path of a plain copy of dat/NAME/FILE, as in system_path("water", "prmtop"). A compressed file is
 * unpacked once, and removed when the program exits. The text lasts as long as the program. */
const char *system_path(const char *name, const char *file);

BW_END_C

#endif
