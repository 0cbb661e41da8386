/* The force terms of a team's ranks above 0. */
#ifndef BW_FORCE_SERVER_H
#define BW_FORCE_SERVER_H

#include "comm/team.h"

BW_BEGIN_C

/* On the back end that rank 0 uses. `device` is this rank's GPU, if that is one. */
ServerFactory server_create;
ServerFactory server_create_cpu;
/* Only if BW_HAVE_CUDA. */
ServerFactory server_create_cuda;

BW_END_C

#endif
