/* From an mdin file to the API's options, for the command line and libsander alike. */
#ifndef BW_IO_MDIN_OPTIONS_H
#define BW_IO_MDIN_OPTIONS_H

#include "io/mdin.h"

typedef struct OptionValue {
    int key; /* a bw_int_option or a bw_real_option, as `type` says */
    OptionType type;
    double value;
} OptionValue;

typedef struct MdinOptions {
    int count;
    OptionValue item[OPTION_COUNT];
} MdinOptions;

/* All that the run uses, but for the seed and the ramps. */
MdinOptions mdin_options(const Mdin *mdin);

/* Inline, so that the calls of the API are its host's, and src/io makes none. */
static inline bw_status mdin_set_options(const Mdin *mdin, bw_options *options, Error *error)
{
    const MdinOptions list = mdin_options(mdin);
    for (const OptionValue *item = list.item; item < list.item + list.count; item++)
        TRY(item->type == OPTION_REAL
                ? bw_options_set_real(options, (bw_real_option)item->key, item->value, error)
                : bw_options_set_int(options, (bw_int_option)item->key, (int64_t)item->value, error));
    return BW_OK;
}

#endif
