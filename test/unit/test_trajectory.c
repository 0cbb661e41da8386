#include <netcdf.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "io/trajectory.h"
#include "unit/file_support.h"

enum {
    MANY_ATOMS = 50000, /* a frame larger than netcdf-c's buffer */
    WITH_CELL = TRAJECTORY_POSITIONS | TRAJECTORY_CELL,
    THREADS = 4
};

static Error error;
static DVec line_of_atoms[MANY_ATOMS + 64];

/* Every number survives both a float and three decimals. */
static Frame frame_number(int n)
{
    const DVec *atoms = line_of_atoms + n % 32;
    return (Frame){0.5 * n, atoms, atoms + 1, atoms + 2, {20 + n % 32, 30, 40}, {60, 60, 90}, {0}, 0};
}

static TrajectoryWriter *created(const char *name, FileFormat format, unsigned content, int atoms)
{
    TrajectoryWriter *writer = NULL;
    const TrajectoryLayout layout = {format, content, atoms, "a title\nof two lines"};
    assert_ok(trajectory_create(scratch(name).text, &layout, 0, &writer, &error), &error);
    assert_ok(trajectory_begin(writer, &error), &error);
    return writer;
}

static void append_frames(TrajectoryWriter *writer, int first, int count)
{
    for (int n = first; n < first + count; n++) {
        const Frame frame = frame_number(n);
        assert_ok(trajectory_append(writer, &frame, &error), &error);
    }
}

/* Checks frames until the end or a failure, and returns their number. */
static int read_frames(const char *name, unsigned expected, int atoms, bw_status *status)
{
    TrajectoryReader *reader = NULL;
    assert_ok(trajectory_open(scratch(name).text, atoms, 1, &reader, &error), &error);
    for (int n = 0;; n++) {
        const Frame written = frame_number(n);
        Frame frame = {.time = written.time, .cell_angle = {60, 60, 90}};
        unsigned content = 0;
        *status = trajectory_next(reader, &frame, &content, &error);
        if (!content) {
            trajectory_reader_free(reader);
            return n;
        }
        assert_true(content == expected && frame.time == written.time && frame.cell_angle[1] == 60);
        assert_true(frame.cell_length[0] == (content & TRAJECTORY_CELL ? written.cell_length[0] : 0));
        assert_memory_equal(frame.position, written.position, (size_t)atoms * sizeof(DVec));
    }
}

static int count_frames(const char *name, unsigned expected, int atoms)
{
    bw_status status = BW_OK;
    const int count = read_frames(name, expected, atoms, &status);
    assert_ok(status, &error);
    return count;
}

static void frames_can_be_read_as_soon_as_written(void **state)
{
    (void)state;
    for (FileFormat format = FORMAT_NETCDF; format <= FORMAT_ASCII; format++)
        for (int atoms = 2; atoms <= 11; atoms++) {
            const unsigned content = atoms % 3 ? WITH_CELL : TRAJECTORY_POSITIONS;
            TrajectoryWriter *writer = created("live", format, content, atoms);
            for (int n = 0; n < 3; n++) {
                assert_int_equal(count_frames("live", content, atoms), n);
                append_frames(writer, n, 1);
            }
            assert_ok(trajectory_close(writer, &error), &error);
            assert_int_equal(count_frames("live", content, atoms), 3);
        }
}

static void writes_velocities_and_forces(void **state)
{
    (void)state;
    TrajectoryWriter *writer = created("all", FORMAT_NETCDF, TRAJECTORY_VELOCITIES | TRAJECTORY_FORCES, 2);
    append_frames(writer, 0, 2);
    assert_ok(trajectory_close(writer, &error), &error);
    int id = 0, variable = 0;
    double value = 0;
    assert_int_equal(nc_open(scratch("all").text, NC_NOWRITE, &id), 0);
    assert_true(nc_inq_varid(id, "forces", &variable) == 0 &&
                nc_get_var1_double(id, variable, (size_t[]){1, 1, 0}, &value) == 0);
    assert_true(value == line_of_atoms[4].x);
    assert_true(nc_inq_varid(id, "velocities", &variable) == 0 &&
                nc_get_var1_double(id, variable, (size_t[]){1, 1, 0}, &value) == 0);
    assert_true(value == line_of_atoms[3].x);
    assert_true(nc_get_att_double(id, variable, "scale_factor", &value) == 0 && value == 20.455 &&
                nc_close(id) == 0);
    TrajectoryReader *reader = NULL;
    assert_refused(trajectory_open(scratch("all").text, 2, 1, &reader, &error), &error, "no coordinates");

    writer = created("mdvel", FORMAT_ASCII, TRAJECTORY_VELOCITIES | TRAJECTORY_CELL, 1);
    append_frames(writer, 0, 1);
    assert_ok(trajectory_close(writer, &error), &error);
    assert_true(
        span_is(span_slice(file_content(scratch("mdvel").text), 81, 99), "   0.125-101.0001001.000\n"));
}

static void a_frame_that_fails_is_left_out_whole(void **state)
{
    (void)state;
    for (int trial = 0; trial < 8; trial++) {
        const int atoms = trial & 2 ? MANY_ATOMS : 7;
        TrajectoryWriter *writer =
            created("full", trial & 1 ? FORMAT_ASCII : FORMAT_NETCDF, WITH_CELL, atoms);
        append_frames(writer, 0, 2);
        Frame frame = frame_number(2);
        frame.time = NAN;
        assert_refused(trajectory_append(writer, &frame, &error), &error, "not written");
        frame = frame_number(2);
        struct stat info;
        assert_int_equal(stat(scratch("full").text, &info), 0);
        limit_file_size((size_t)info.st_size + (trial & 4 ? 11 * (size_t)atoms : 0));
        const bw_status status = trajectory_append(writer, &frame, &error);
        limit_file_size(0);
        assert_refused(status, &error, "full: cannot write");
        assert_ok(trajectory_close(writer, &error), &error);
        assert_int_equal(count_frames("full", WITH_CELL, atoms), 2);
    }
    TrajectoryWriter *writer = created("wide", FORMAT_ASCII, TRAJECTORY_POSITIONS, 1);
    assert_refused(trajectory_append(writer, &(Frame){.position = &(DVec){0, 9999.9996, 0}}, &error), &error,
                   "too wide");
    assert_ok(trajectory_close(writer, &error), &error);
    assert_int_equal(count_frames("wide", 0, 1), 0);
}

static void refuses_other_systems_and_cut_frames(void **state)
{
    (void)state;
    bw_status status = BW_OK;
    TrajectoryReader *reader = NULL;
    TrajectoryWriter *writer = created("cut", FORMAT_ASCII, WITH_CELL, 7);
    append_frames(writer, 0, 3);
    assert_ok(trajectory_close(writer, &error), &error);
    assert_int_equal(read_frames("cut", WITH_CELL, 8, &status), 0);
    assert_refused(status, &error, "another system");
    const Span whole = file_content(scratch("cut").text);
    for (size_t lost = 2; lost < 190; lost++) {
        save(scratch("cut").text, span_slice(whole, 0, whole.size - lost));
        assert_int_equal(read_frames("cut", WITH_CELL, 7, &status), 2);
        assert_refused(status, &error, "cut: frame 3");
    }
    assert_ok(trajectory_close(created("other", FORMAT_NETCDF, WITH_CELL, 7), &error), &error);
    assert_refused(trajectory_open(scratch("other").text, 8, 1, &reader, &error), &error,
                   "7 atoms and the topology has 8");
    assert_int_equal(mkfifo(scratch("pipe").text, 0600), 0);
    assert_refused(trajectory_create(scratch("pipe").text,
                                     &(TrajectoryLayout){FORMAT_NETCDF, WITH_CELL, 7, NULL}, 0, &writer,
                                     &error),
                   &error, "pipe");
}

/* The frames are too many to be read at once, so that the file is cut while it is in use. */
static void a_file_that_shrinks_is_an_error(void **state)
{
    (void)state;
    for (FileFormat format = FORMAT_NETCDF; format <= FORMAT_ASCII; format++) {
        TrajectoryWriter *writer = created("shrinks", format, WITH_CELL, 1000);
        append_frames(writer, 0, 200);
        assert_ok(trajectory_close(writer, &error), &error);
        bw_status status = BW_OK;
        assert_int_equal(read_frames("shrinks", WITH_CELL, 1000, &status), 200);
        assert_ok(status, &error);

        TrajectoryReader *reader = NULL;
        Frame frame = {0};
        unsigned content = 0;
        assert_ok(trajectory_open(scratch("shrinks").text, 1000, 1, &reader, &error), &error);
        assert_ok(trajectory_next(reader, &frame, &content, &error), &error);
        assert_int_equal(truncate(scratch("shrinks").text, 0), 0);
        assert_refused(trajectory_next(reader, &frame, &content, &error), &error,
                       "frame 2: the file has shrunk");
        trajectory_reader_free(reader);
    }
}

static bw_status write_first_frame_as_restart(const char *name, FileFormat format, int atoms, Error *own)
{
    const Restart restart = {.atom_count = atoms, .position = line_of_atoms};
    return restart_write(scratch(name).text, format, &restart, own);
}

/* Sends a byte for each finished frame, until it is killed. */
static void write_for_ever(FileFormat format, int with_restarts, int report)
{
    TrajectoryWriter *writer = NULL;
    const TrajectoryLayout layout = {format, WITH_CELL, MANY_ATOMS, NULL};
    bw_status status = trajectory_create(scratch("killed").text, &layout, 0, &writer, &error);
    if (status == BW_OK)
        status = trajectory_begin(writer, &error);
    for (int n = 0; status == BW_OK && n < 200; n++) {
        const Frame frame = frame_number(n);
        status = trajectory_append(writer, &frame, &error);
        if (status == BW_OK && (with_restarts || n == 0))
            status = write_first_frame_as_restart("killed.rst", format, MANY_ATOMS, &error);
        if (status == BW_OK && write(report, "f", 1) != 1)
            break;
    }
    _exit(1);
}

static void files_open_after_a_kill(void **state)
{
    (void)state;
    for (int trial = 0; trial < 16; trial++) {
        const FileFormat format = trial % 4 == 3 ? FORMAT_ASCII : FORMAT_NETCDF;
        int ends[2] = {-1, -1}, finished = 1;
        char byte = 0;
        assert_int_equal(pipe(ends), 0);
        const pid_t child = fork();
        assert_true(child >= 0);
        if (child == 0)
            write_for_ever(format, trial & 1, ends[1]);
        assert_true(close(ends[1]) == 0 && read(ends[0], &byte, 1) == 1);
        (void)nanosleep(&(struct timespec){0, 370000L * trial}, NULL);
        assert_true(kill(child, SIGKILL) == 0 && waitpid(child, NULL, 0) == child);
        while (read(ends[0], &byte, 1) == 1)
            finished++;
        assert_int_equal(close(ends[0]), 0);

        bw_status status = BW_OK;
        assert_in_range(read_frames("killed", WITH_CELL, MANY_ATOMS, &status), finished, finished + 1);
        assert_true(status == BW_OK || format == FORMAT_ASCII); /* whose last frame may be partial */
        assert_int_equal(count_frames("killed.rst", TRAJECTORY_POSITIONS, MANY_ATOMS), 1);
    }
}

typedef struct Run {
    char name[16];
    bw_status status;
    Error error;
} Run;

static void *write_in_thread(void *argument)
{
    Run *run = argument;
    for (int round = 0; round < 10 && run->status == BW_OK; round++) {
        TrajectoryWriter *writer = NULL;
        run->status = trajectory_create(scratch(run->name).text,
                                        &(TrajectoryLayout){FORMAT_NETCDF, WITH_CELL, 50, NULL}, 0, &writer,
                                        &run->error);
        if (run->status == BW_OK)
            run->status = trajectory_begin(writer, &run->error);
        for (int n = 0; n < 20 && run->status == BW_OK; n++) {
            const Frame frame = frame_number(n);
            run->status = trajectory_append(writer, &frame, &run->error);
        }
        if (run->status == BW_OK)
            run->status = trajectory_close(writer, &run->error);
    }
    return NULL;
}

static void threads_write_side_by_side(void **state)
{
    (void)state;
    static Run run[THREADS];
    pthread_t thread[THREADS];
    for (int t = 0; t < THREADS; t++) {
        (void)snprintf(run[t].name, sizeof run[t].name, "run%d", t);
        assert_int_equal(pthread_create(&thread[t], NULL, write_in_thread, &run[t]), 0);
    }
    for (int t = 0; t < THREADS; t++) {
        assert_int_equal(pthread_join(thread[t], NULL), 0);
        assert_ok(run[t].status, &run[t].error);
        assert_int_equal(count_frames(run[t].name, WITH_CELL, 50), 20);
    }
}

int main(void)
{
    for (size_t i = 0; i < sizeof line_of_atoms / sizeof *line_of_atoms; i++)
        line_of_atoms[i] = dvec((double)(i % 999) / 8, -100.0 - (double)(i % 800), 1000.0 + (double)(i % 7));
    const struct CMUnitTest tests[] = {cmocka_unit_test(a_file_that_shrinks_is_an_error),
                                       cmocka_unit_test(frames_can_be_read_as_soon_as_written),
                                       cmocka_unit_test(writes_velocities_and_forces),
                                       cmocka_unit_test(a_frame_that_fails_is_left_out_whole),
                                       cmocka_unit_test(refuses_other_systems_and_cut_frames),
                                       cmocka_unit_test(files_open_after_a_kill),
                                       cmocka_unit_test(threads_write_side_by_side)};
    return cmocka_run_group_tests(tests, make_scratch, remove_scratch);
}
