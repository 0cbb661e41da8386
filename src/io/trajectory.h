/* Trajectories of coordinates, velocities and forces, NetCDF or ASCII. Different files may be used from
 * different threads at once. Messages begin with the path. */
#ifndef BW_IO_TRAJECTORY_H
#define BW_IO_TRAJECTORY_H

#include "io/restart.h"

/* Bits of TrajectoryLayout.content. An ASCII file takes exactly one of the first three. */
enum {
    TRAJECTORY_POSITIONS = 1,
    TRAJECTORY_VELOCITIES = 2,
    TRAJECTORY_FORCES = 4,
    TRAJECTORY_CELL = 8,    /* ASCII holds its lengths only, and only beside positions */
    TRAJECTORY_REPLICA = 16 /* NetCDF holds its temperature only; ASCII has it only beside positions */
};

typedef struct TrajectoryLayout {
    FileFormat format;
    unsigned content;
    int atom_count;    /* the first so many atoms of each frame are written (ntwprt) */
    const char *title; /* may be NULL */
} TrajectoryLayout;

/* Members outside the layout's content are not used. */
typedef struct Frame {
    double time; /* ps */
    const DVec *position;
    const DVec *velocity; /* internal units */
    const DVec *force;    /* kcal/mol/A */
    double cell_length[3], cell_angle[3];
    ReplicaLabel replica;
    long long step; /* shown with an ASCII frame's replica */
} Frame;

typedef struct TrajectoryWriter TrajectoryWriter;
typedef struct TrajectoryReader TrajectoryReader;

BW_BEGIN_C

/* Opens the file and changes nothing in it. If it `appends`, an existing file must have this layout. */
bw_status trajectory_create(const char *path, const TrajectoryLayout *layout, int appends,
                            TrajectoryWriter **writer, Error *error);
/* Replaces the file's content by a header, unless there are frames to append to. Takes NULL. */
bw_status trajectory_begin(TrajectoryWriter *writer, Error *error);

/* Follows trajectory_begin. Once this returns, the frame survives the death of the process. A frame that
 * fails (a full disk, a value that is not finite or too wide for ASCII) is left out whole, and the earlier
 * ones stay readable. */
bw_status trajectory_append(TrajectoryWriter *writer, const Frame *frame, Error *error);

/* Frees the writer whatever the result. Before trajectory_begin, leaves the file as it was found. Takes NULL.
 */
bw_status trajectory_close(TrajectoryWriter *writer, Error *error);

/* Opens a trajectory of the positions of `atom_count` atoms; a restart file counts as one frame. The format
 * is told from the content. Unless `periodic`, a damaged cell is left out instead of refused. */
bw_status trajectory_open(const char *path, int atom_count, int periodic, TrajectoryReader **reader,
                          Error *error);

/* The same from bytes in memory, which must outlive the reader. Messages name no file. */
bw_status trajectory_parse(const void *bytes, size_t size, int atom_count, int periodic,
                           TrajectoryReader **reader, Error *error);

/* Reads the next frame. *content gets TRAJECTORY_POSITIONS, with TRAJECTORY_CELL if the frame has one, or 0
 * at the end of the file. frame->position lasts until the next call. Where an ASCII frame gives lengths only,
 * frame->cell_angle is left as the caller set it; without a time in the file, so is frame->time. */
bw_status trajectory_next(TrajectoryReader *reader, Frame *frame, unsigned *content, Error *error);

/* Takes NULL. */
void trajectory_reader_free(TrajectoryReader *reader);

BW_END_C

#endif
