/* bornwald: PME and generalized-Born molecular dynamics kernels. The public C interface. */
#ifndef BORNWALD_H
#define BORNWALD_H

/* The outcome of a call. Values are append-only. */
typedef enum bw_status {
    BW_OK = 0,
    BW_ERROR_ARGUMENT = 1,    /* a null pointer, a wrong size, a value out of range */
    BW_ERROR_ORDER = 2,       /* a call that needs another call first */
    BW_ERROR_INPUT = 3,       /* a malformed file, or a system that has no answer */
    BW_ERROR_UNSUPPORTED = 4, /* a feature that this release or this build lacks */
    BW_ERROR_IO = 5,          /* a file could not be read or written */
    BW_ERROR_MEMORY = 6,      /* host or GPU memory ran out */
    BW_ERROR_DEVICE = 7,      /* no such GPU, or CUDA failed */
    BW_ERROR_UNSTABLE = 8,    /* the system blew up; the context holds the last good state */
    BW_ERROR_COMMUNICATION = 9
} bw_status;

#endif
