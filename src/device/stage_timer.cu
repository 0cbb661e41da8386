#include "device/stage_timer.cuh"

#include <string.h>

#include "device/system.cuh"

constexpr int STAGE_EMPTY = TIMER_STAGES, STAGE_NONE = TIMER_STAGES + 1;

struct StageClock {
    unsigned long long last; /* ns */
    int stage;
    unsigned long long total[STAGE_NONE + 1], visits[STAGE_NONE + 1];
};

static __global__ void stamp_stage(StageClock *clock, int next_stage)
{
    const unsigned long long now = device_nanoseconds();
    clock->total[clock->stage] += now - clock->last;
    clock->visits[clock->stage]++;
    clock->last = now;
    clock->stage = next_stage;
}

bw_status stage_timer_create(StageTimer *timer, Arena *arena, Error *error)
{
    StageClock start = {};
    start.stage = STAGE_NONE;
    timer->count = 0;
    return arena_upload(arena, &timer->clock, &start, 1, error);
}

void queue_stage(Queue *queue, const char *name)
{
    StageTimer *timer = queue->timer;
    if (!timer)
        return;
    int stage = 0;
    while (stage < timer->count && strcmp(timer->name[stage], name) != 0)
        stage++;
    if (stage == TIMER_STAGES)
        return;
    if (stage == timer->count)
        timer->name[timer->count++] = name;
    launch(queue, stamp_stage, shape(1, 1), timer->clock, stage);
}

void queue_stages_end(Queue *queue)
{
    if (!queue->timer)
        return;
    launch(queue, stamp_stage, shape(1, 1), queue->timer->clock, STAGE_EMPTY);
    launch(queue, stamp_stage, shape(1, 1), queue->timer->clock, STAGE_NONE);
}

bw_status stage_timer_finish(StageTimer *timer, Arena *arena, double microseconds[TIMER_STAGES], Error *error)
{
    StageClock clock;
    TRY(arena_copy(arena, &clock, timer->clock, sizeof clock, error));
    const double stamps = (double)clock.visits[STAGE_EMPTY];
    const double stamp = stamps > 0 ? (double)clock.total[STAGE_EMPTY] / stamps : 0;
    for (int stage = 0; stage < timer->count; stage++) {
        const double own = (double)clock.total[stage] - stamp * (double)clock.visits[stage];
        microseconds[stage] = own > 0 ? own / 1000 : 0;
    }
    return arena_release(arena, timer->clock, error);
}
