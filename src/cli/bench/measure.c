#include "cli/bench/measure.h"

#include <pthread.h>
#include <string.h>
#include <time.h>

#include "cli/bench/json.h"
#include "cli/bench/statistics.h"
#include "cli/common/console.h"

enum {
    STAGE_LAPS = 5,
    MAX_TIMED_STAGES = 64
};

/* Shares of the timed run, and limits in seconds, for the parts around it. */
static const double WARM_UP_SHARE = 0.2, MAX_WARM_UP_SECONDS = 1;
static const double STAGE_SHARE = 0.15, MAX_STAGE_SECONDS = 1;

typedef struct Meter {
    bw_context *context;
    long long report_interval;
    double time_step; /* ps */
    int conserves_energy;
    long long step;
    double step_seconds; /* the latest estimate */
    DriftFit drift;
    Spread kelvin;
} Meter;

static json_t *spread_json(const Spread *spread)
{
    return json_pack("{sf sf sf sf sI}", "mean", spread->mean, "deviation", spread_deviation(spread), "least",
                     spread->least, "greatest", spread->greatest, "count", (json_int_t)spread->count);
}

static bw_status describe_grid(const bw_options *options, json_t *work, Error *error)
{
    int64_t x = 0, y = 0, z = 0, order = 0;
    TRY(bw_options_get_int(options, BW_OPTION_PME_GRID_X, &x, error));
    TRY(bw_options_get_int(options, BW_OPTION_PME_GRID_Y, &y, error));
    TRY(bw_options_get_int(options, BW_OPTION_PME_GRID_Z, &z, error));
    TRY(bw_options_get_int(options, BW_OPTION_PME_ORDER, &order, error));
    TRY(json_put(work, "grid", json_pack("[iii]", (int)x, (int)y, (int)z), error));
    return json_put(work, "order", json_integer(order), error);
}

/* "work" holds what must be the same for two times to be comparable. */
static bw_status describe_work(Meter *meter, json_t *result, Error *error)
{
    static const char *const ENSEMBLES[2][2] = {{"NVE", "NPH"}, {"NVT", "NPT"}};
    const bw_options *options = bw_context_options(meter->context);
    int64_t atoms = 0, solvent = 0, model = 0, thermostat = 0, barostat = 0;
    double cutoff = 0;
    TRY(bw_context_get_int(meter->context, BW_CONTEXT_ATOMS, &atoms, error));
    TRY(bw_options_get_int(options, BW_OPTION_SOLVENT, &solvent, error));
    TRY(bw_options_get_int(options, BW_OPTION_GB_MODEL, &model, error));
    TRY(bw_options_get_int(options, BW_OPTION_THERMOSTAT, &thermostat, error));
    TRY(bw_options_get_int(options, BW_OPTION_BAROSTAT, &barostat, error));
    TRY(bw_options_get_real(options, BW_OPTION_CUTOFF, &cutoff, error));
    TRY(bw_options_get_real(options, BW_OPTION_TIME_STEP, &meter->time_step, error));
    meter->conserves_energy = thermostat == BW_THERMOSTAT_NONE && barostat == BW_BAROSTAT_NONE;

    json_t *method = solvent == BW_SOLVENT_GB ? json_sprintf("GB igb=%d", (int)model)
                                              : json_string(solvent == BW_SOLVENT_PME ? "PME" : "vacuum");
    json_t *work = json_pack("{sI so so ss sf}", "atoms", (json_int_t)atoms, "solvent", method, "cutoff",
                             isfinite(cutoff) ? json_real(cutoff) : json_null(), "ensemble",
                             ENSEMBLES[thermostat != BW_THERMOSTAT_NONE][barostat != BW_BAROSTAT_NONE],
                             "time_step", meter->time_step);
    TRY(json_put(result, "work", work, error));
    return solvent == BW_SOLVENT_PME ? describe_grid(options, work, error) : BW_OK;
}

static bw_status record_energy(Meter *meter, Error *error)
{
    double potential = 0, kinetic = 0, kelvin = 0;
    TRY(bw_context_get_result(meter->context, BW_RESULT_POTENTIAL_ENERGY, &potential, error));
    TRY(bw_context_get_result(meter->context, BW_RESULT_KINETIC_ENERGY, &kinetic, error));
    TRY(bw_context_get_result(meter->context, BW_RESULT_TEMPERATURE, &kelvin, error));
    drift_add(&meter->drift, (double)meter->step * meter->time_step, potential + kinetic);
    spread_add(&meter->kelvin, kelvin);
    return BW_OK;
}

/* The last step is reported too, so that a run shorter than the interval has a temperature. */
static bw_status run_lap(Meter *meter, long long steps, Error *error)
{
    const double began = console_clock();
    for (long long left = steps; left > 0;) {
        const long long interval = meter->report_interval;
        const long long until_report = interval > 0 ? interval - meter->step % interval : left;
        const long long stretch = until_report < left ? until_report : left;
        TRY(bw_context_advance(meter->context, stretch, BW_WANT_ENERGY, error));
        meter->step += stretch;
        left -= stretch;
        TRY(record_energy(meter, error));
    }
    meter->step_seconds = fmax(console_clock() - began, 1e-9) / (double)steps;
    return BW_OK;
}

static long long steps_lasting(const Meter *meter, double seconds)
{
    return (long long)fmax(1, fmin(seconds / meter->step_seconds, 1e15));
}

static bw_status warm_up(Meter *meter, const BenchPlan *plan, Error *error)
{
    const long long steps =
        plan->warm_up_steps ? plan->warm_up_steps : (long long)(WARM_UP_SHARE * (double)plan->steps);
    if (plan->warm_up_steps || plan->steps)
        return steps > 0 ? run_lap(meter, steps, error) : BW_OK;
    const double end = console_clock() + fmin(WARM_UP_SHARE * plan->seconds, MAX_WARM_UP_SECONDS);
    do {
        const long long fitting = steps_lasting(meter, end - console_clock());
        /* The first steps are slow, so each warm-up lap is at least as long as the last, up to the time that
         * is left. */
        TRY(run_lap(meter, fitting > meter->step / 4 ? fitting : meter->step / 4, error));
    } while (console_clock() < end);
    return BW_OK;
}

/* Reads the sensors in the middle of a lap: between laps the GPU is idle, and its throttle is off. */
typedef struct Probe {
    const Sensors *sensors;
    double delay;
    SensorReading reading;
} Probe;

static void *run_probe(void *argument)
{
    Probe *probe = argument;
    const struct timespec delay = {(time_t)probe->delay, (long)(1e9 * fmod(probe->delay, 1))};
    nanosleep(&delay, NULL);
    probe->reading = sensors_read(probe->sensors);
    return NULL;
}

static double ns_per_day(const Meter *meter)
{
    return meter->time_step / 1000 * 86400 / meter->step_seconds;
}

static bw_status run_watched_lap(Meter *meter, const Sensors *sensors, long long steps, double began,
                                 json_t *laps, Error *error)
{
    Probe probe = {sensors, meter->step_seconds * (double)steps / 2, sensors_read(NULL)};
    pthread_t thread = {0};
    const int refusal = sensors ? pthread_create(&thread, NULL, run_probe, &probe) : 0;
    if (refusal)
        return FAIL(error, BW_ERROR_MEMORY, "cannot start a thread to read the sensors: %s",
                    strerror(refusal));
    const bw_status status = run_lap(meter, steps, error);
    if (sensors)
        pthread_join(thread, NULL);
    TRY(status);
    json_t *lap = sensor_reading_json(&probe.reading);
    TRY(json_put(laps, NULL, lap, error));
    TRY(json_put(lap, "seconds", json_real(console_clock() - began), error));
    return json_put(lap, "ns_per_day", json_real(ns_per_day(meter)), error);
}

static bw_status time_laps(Meter *meter, const BenchPlan *plan, json_t *result, Error *error)
{
    const long long first_step = meter->step;
    const long long count = plan->steps && plan->steps < plan->laps ? plan->steps : plan->laps;
    json_t *laps = plan->sustained ? json_array() : NULL;
    Spread speed = {0}, microseconds = {0};
    if (plan->sustained)
        TRY(json_put(result, "sustained", laps, error));
    const double began = console_clock();
    for (long long lap = 0; lap < count; lap++) {
        const double seconds = (began + plan->seconds - console_clock()) / (double)(count - lap);
        const long long steps =
            plan->steps ? plan->steps / count + (lap < plan->steps % count) : steps_lasting(meter, seconds);
        TRY(laps ? run_watched_lap(meter, plan->sensors, steps, began, laps, error)
                 : run_lap(meter, steps, error));
        spread_add(&speed, ns_per_day(meter));
        spread_add(&microseconds, 1e6 * meter->step_seconds);
    }
    /* The headline is all the steps over all the time; a mean of the laps' speeds would be too high. */
    meter->step_seconds = (console_clock() - began) / (double)(meter->step - first_step);
    speed.mean = ns_per_day(meter);
    microseconds.mean = 1e6 * meter->step_seconds;
    TRY(json_put(result, "warm_up_steps", json_integer(first_step), error));
    TRY(json_put(result, "steps", json_integer(meter->step - first_step), error));
    TRY(json_put(result, "ns_per_day", spread_json(&speed), error));
    return json_put(result, "microseconds", spread_json(&microseconds), error);
}

typedef struct StageRecord {
    char name[BW_TEXT_SIZE];
    Spread microseconds;
} StageRecord;

/* By name, since a stage that runs rarely may be absent from a lap; it then counts as 0. */
static bw_status record_stages(const bw_context *context, int lap, StageRecord *records, int *count,
                               Error *error)
{
    int64_t stages = 0;
    double times[MAX_TIMED_STAGES] = {0};
    TRY(bw_context_get_int(context, BW_CONTEXT_STAGES, &stages, error));
    for (int stage = 0; stage < stages; stage++) {
        char name[BW_TEXT_SIZE] = "";
        double microseconds = 0;
        int i = 0;
        TRY(bw_context_get_stage(context, stage, name, &microseconds, error));
        while (i < *count && strcmp(records[i].name, name) != 0)
            i++;
        if (i == MAX_TIMED_STAGES)
            return FAIL(error, BW_ERROR_UNSUPPORTED, "a step has more than %d stages", MAX_TIMED_STAGES);
        if (i == *count) {
            memcpy(records[(*count)++].name, name, sizeof name);
            records[i].microseconds.count = lap;
        }
        times[i] += microseconds;
    }
    for (int i = 0; i < *count; i++)
        spread_add(&records[i].microseconds, times[i]);
    return BW_OK;
}

static bw_status time_stages(Meter *meter, const BenchPlan *plan, long long timed_steps, json_t *result,
                             Error *error)
{
    const double seconds = fmin(STAGE_SHARE * (double)timed_steps * meter->step_seconds, MAX_STAGE_SECONDS);
    const long long steps =
        plan->stage_steps ? plan->stage_steps : steps_lasting(meter, seconds / STAGE_LAPS);
    StageRecord records[MAX_TIMED_STAGES] = {0};
    int count = 0;
    TRY(bw_context_time_stages(meter->context, 1, error)); /* not counted, since it sets up the timers */
    for (int lap = 0; lap < STAGE_LAPS; lap++) {
        TRY(bw_context_time_stages(meter->context, steps, error));
        TRY(record_stages(meter->context, lap, records, &count, error));
    }
    json_t *stages = json_array();
    TRY(json_put(result, "stages", stages, error));
    for (int i = 0; i < count; i++)
        TRY(json_put(stages, NULL,
                     json_pack("{ss so}", "name", records[i].name, "microseconds",
                               spread_json(&records[i].microseconds)),
                     error));
    return BW_OK;
}

static bw_status report_drift(const Meter *meter, json_t *result, Error *error)
{
    int64_t freedom = 0;
    Drift drift = {0};
    TRY(bw_context_get_int(meter->context, BW_CONTEXT_DEGREES_OF_FREEDOM, &freedom, error));
    if (!drift_of(&meter->drift, freedom, &drift))
        return json_put(result, "drift", json_null(), error);
    return json_put(result, "drift",
                    json_pack("{sf sf sf}", "rate", drift.rate, "standard_error", drift.standard_error,
                              "picoseconds", drift.picoseconds),
                    error);
}

bw_status bench_measure(bw_context *context, const BenchPlan *plan, long long report_interval, double began,
                        json_t *result, Error *error)
{
    Meter meter = {.context = context, .report_interval = report_interval};
    int64_t bytes = 0;
    TRY(describe_work(&meter, result, error));
    TRY(run_lap(&meter, 1, error));
    TRY(json_put(result, "start_seconds", json_real(console_clock() - began), error));
    TRY(warm_up(&meter, plan, error));

    const long long first_step = meter.step;
    meter.kelvin = (Spread){0};
    TRY(time_laps(&meter, plan, result, error));
    TRY(json_put(result, "kelvin", json_real(meter.kelvin.mean), error));
    if (meter.conserves_energy)
        TRY(report_drift(&meter, result, error));
    TRY(bw_context_get_int(context, BW_CONTEXT_DEVICE_BYTES, &bytes, error));
    TRY(json_put(result, "device_bytes", json_integer(bytes), error));
    return time_stages(&meter, plan, meter.step - first_step, result, error);
}
