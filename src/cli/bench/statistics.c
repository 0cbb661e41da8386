#include "cli/bench/statistics.h"

#include <math.h>

#include "core/units.h"

static const double SETTLING_PICOSECONDS = 20;
static const double DRIFT_TEMPERATURE = 300;

void spread_add(Spread *spread, double value)
{
    const double step = value - spread->mean;
    spread->least = spread->count ? fmin(spread->least, value) : value;
    spread->greatest = spread->count ? fmax(spread->greatest, value) : value;
    spread->count++;
    spread->mean += step / (double)spread->count;
    spread->squares += step * (value - spread->mean);
}

double spread_deviation(const Spread *spread)
{
    return spread->count < 2 ? 0 : sqrt(spread->squares / (double)(spread->count - 1));
}

void drift_add(DriftFit *fit, double picoseconds, double energy)
{
    if (picoseconds < SETTLING_PICOSECONDS)
        return;
    const double step = picoseconds - fit->time.mean;
    spread_add(&fit->time, picoseconds);
    spread_add(&fit->energy, energy);
    fit->products += step * (energy - fit->energy.mean);
}

int drift_of(const DriftFit *fit, long long degrees_of_freedom, Drift *drift)
{
    if (fit->time.count < 3 || !(fit->time.squares > 0) || degrees_of_freedom < 1)
        return 0;
    const double slope = fit->products / fit->time.squares;
    const double residuals = fmax(0, fit->energy.squares - slope * fit->products);
    const double unit = 1000 / (BOLTZMANN * DRIFT_TEMPERATURE * (double)degrees_of_freedom);
    drift->rate = slope * unit;
    drift->standard_error = sqrt(residuals / (double)(fit->time.count - 2) / fit->time.squares) * unit;
    drift->picoseconds = fit->time.greatest - fit->time.least;
    return 1;
}
