/* From sander's input struct to a system and options. */
#ifndef BW_BRIDGE_SANDER_INPUT_H
#define BW_BRIDGE_SANDER_INPUT_H

#include "bridge/sander/interface.h"
#include "core/status.h"

typedef struct SanderText {
    char text[SANDER_TEXT_SIZE + 1];
} SanderText;

/* Without its padding. */
SanderText sander_text(const char *field);

/* Writes a message to standard error: the interface has no other way to give one. */
void sander_report(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Refuses what we cannot compute, and values that suggest a host built for another struct. */
bw_status sander_input_check(const SanderInput *input, Error *error);

static inline int sander_is_periodic(const SanderInput *input)
{
    return input->igb == 0 && input->ntb != 0;
}

/* Sets the options, and adds any restraints to the system. */
bw_status sander_input_apply(const SanderInput *input, const double *positions, bw_system *system,
                             bw_options *options, Error *error);

#endif
