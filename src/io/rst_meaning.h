/* What a &rst namelist means. */
#ifndef BW_IO_RST_MEANING_H
#define BW_IO_RST_MEANING_H

#include "io/rst_card.h"

/* Checks the card and hands its restraint to the host. r0 and k0 replace the well that later cards inherit.
 * With `is_first`, jar=1 steers it. */
bw_status rst_card_deliver(RstCard *card, const Mdin *mdin, int is_first, const DisangHost *host,
                           Error *error);

#endif
