/* A context's present state, as src/analysis takes it. */
#ifndef BW_BRIDGE_HELD_SCENE_H
#define BW_BRIDGE_HELD_SCENE_H

#include "analysis/scene.h"
#include "bridge/handles.h"

/* A copy of the engine's state. It must not move. */
typedef struct HeldScene {
    Scene scene;
    DVec *vectors; /* the positions, then the references */
    Cell cell;
} HeldScene;

/* The threads that an analysis has work for. */
int scene_thread_count(const bw_context *context);

/* `held` is zero at first. After a failure too, it is to be released. */
bw_status hold_scene(bw_context *context, int threads, HeldScene *held, Error *error);
void release_scene(HeldScene *held);

#endif
