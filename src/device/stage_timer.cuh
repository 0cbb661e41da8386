/* Times the stages of a step on the GPU's own clock. A one-thread kernel stamps each boundary, so stages can
 * be timed inside a graph, free of the host's launch rate. The stamps' own cost is measured and taken off. */
#ifndef BW_DEVICE_STAGE_TIMER_CUH
#define BW_DEVICE_STAGE_TIMER_CUH

#include "device/launch.cuh"
#include "device/memory.cuh"

constexpr int TIMER_STAGES = 24;

struct StageTimer {
    struct StageClock *clock; /* on the GPU */
    int count;
    const char *name[TIMER_STAGES];
};

bw_status stage_timer_create(StageTimer *timer, Arena *arena, Error *error);

/* Ends the last stage of a sequence; the time until the next queue_stage belongs to none. */
void queue_stages_end(Queue *queue);

/* Gives each stage's total, and releases the timer. */
bw_status stage_timer_finish(StageTimer *timer, Arena *arena, double microseconds[TIMER_STAGES],
                             Error *error);

#endif
