#include "cli/output/intervals.h"

#include <stdlib.h>

#include "cli/output/snapshot.h"

static int is_due(long long step, long long interval)
{
    return interval > 0 && step % interval == 0;
}

unsigned intervals_due(const Mdin *mdin, long long step)
{
    unsigned wanted = 0;
    wanted |= is_due(step, mdin->ntpr) ? WRITE_MDOUT : 0U;
    wanted |= is_due(step, mdin->ntave) ? WRITE_AVERAGES : 0U;
    wanted |= is_due(step, mdin->ntwe) ? WRITE_MDEN : 0U;
    wanted |= is_due(step, mdin->ntwx) ? WRITE_MDCRD : 0U;
    wanted |= is_due(step, mdin->ntwx) && (mdin->iamd || mdin->igamd) ? WRITE_BOOST_LOG : 0U;
    wanted |= is_due(step, mdin->ntwv) ? WRITE_MDVEL : 0U;
    wanted |= is_due(step, mdin->ntwf) ? WRITE_MDFRC : 0U;
    wanted |= is_due(step, llabs(mdin->ntwr)) ? WRITE_RESTART : 0U;
    wanted |= is_due(step, -mdin->ntwr) ? WRITE_NUMBERED_RESTART : 0U;
    wanted |= is_due(step, mdin->rbornstat) ? WRITE_BORN_RADII : 0U;
    wanted |= is_due(step, mdin->logdvdl) ? WRITE_DVDL : 0U;
    return wanted;
}

long long intervals_steps_to_next(const Mdin *mdin, long long step, long long last_step)
{
    const long long interval[] = {mdin->ntpr, mdin->ntave,       mdin->ntwe,      mdin->ntwx,   mdin->ntwv,
                                  mdin->ntwf, llabs(mdin->ntwr), mdin->rbornstat, mdin->logdvdl};
    long long steps = last_step - step;
    for (size_t i = 0; i < sizeof interval / sizeof *interval; i++)
        if (interval[i] > 0 && interval[i] - step % interval[i] < steps)
            steps = interval[i] - step % interval[i];
    return steps;
}
