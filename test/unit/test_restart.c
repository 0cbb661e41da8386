#include <fcntl.h>
#include <netcdf.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "unit/file_support.h"

static Error error;
static const RestartExpectation any = {0, 1};

static DVec position[] = {{1.5, -100.1234567, 1000.7654321}, {0, 2, 3}, {4, 5, 6}};
static DVec velocity[] = {{0, 0.1, 0.2}, {0.3, 0.4, 0.5}, {0.6, 0.7, 0.8}};
static DVec reference[] = {{1.0 / 3, 2.0 / 3, 1e-300}, {7, 8, 9}};
static DVec unwrapped[] = {{31.5, -1.0 / 7, 1e5}, {30, 2, 3}, {4, 5, 6}};

/* What the stored files hold. Never change it. */
static const Restart sample = {.title = "three atoms",
                               .atom_count = 3,
                               .time = 12.5,
                               .position = position,
                               .velocity = velocity,
                               .has_cell = 1,
                               .cell_length = {30, 31, 32},
                               .cell_angle = {109.471219, 109.471219, 109.471219},
                               .has_continuation = 1,
                               .continuation = {.step = 5000000001,
                                                .previous_kinetic = 1.0 / 9,
                                                .volume_step = {0.02, 0.022, 0},
                                                .volume_trials = {7, 8, 9},
                                                .volume_accepts = {1, 2, 3},
                                                .pme_grid = {32, 36, 40},
                                                .time_origin = 2.5,
                                                .time_step = 0.002,
                                                .step_origin = 4999995001,
                                                .reference_count = 2,
                                                .reference = reference,
                                                .reference_source = 0xFEDCBA9876543210ULL,
                                                .unwrapped = unwrapped}};

static Restart parsed(Span content, RestartExpectation expected)
{
    Restart restart;
    assert_ok(restart_parse(content.text, content.size, expected, &restart, &error), &error);
    return restart;
}

static void check_state(const Continuation *c, const Continuation *s)
{
    assert_true(c->step == s->step && c->previous_kinetic == s->previous_kinetic);
    assert_true(c->time_origin == s->time_origin && c->time_step == s->time_step &&
                c->step_origin == s->step_origin);
    assert_true(c->reference_count == 2 && c->reference_source == s->reference_source);
    assert_memory_equal(c->volume_step, s->volume_step, sizeof s->volume_step);
    assert_memory_equal(c->volume_trials, s->volume_trials, sizeof s->volume_trials);
    assert_memory_equal(c->volume_accepts, s->volume_accepts, sizeof s->volume_accepts);
    assert_memory_equal(c->pme_grid, s->pme_grid, sizeof s->pme_grid);
    assert_memory_equal(c->reference, reference, sizeof reference);
    assert_memory_equal(c->unwrapped, unwrapped, sizeof unwrapped);
}

static void check_sample(Span content)
{
    Restart r = parsed(content, any);
    assert_string_equal(r.title, sample.title);
    assert_true(r.atom_count == 3 && r.time == 12.5 && r.has_cell && !r.continuation_stale);
    assert_memory_equal(r.position, position, sizeof position);
    assert_memory_equal(r.velocity, velocity, sizeof velocity);
    assert_memory_equal(r.cell_length, sample.cell_length, sizeof r.cell_length);
    assert_memory_equal(r.cell_angle, sample.cell_angle, sizeof r.cell_angle);
    assert_int_equal(r.has_continuation, r.format == FORMAT_NETCDF);
    if (r.has_continuation)
        check_state(&r.continuation, &sample.continuation);
    restart_free(&r);
}

static Span ascii_fixture(void)
{
    return file_content(source_path("test/fuzz/seeds/coordinates/restart"));
}

static Span stored_version_1(void)
{
    return file_content(source_path("test/unit/stored/state-version-1.ncrst"));
}

static void opens_the_stored_version_1(void **state)
{
    (void)state;
    check_sample(stored_version_1());
}

static void reads_ascii_as_people_save_it(void **state)
{
    (void)state;
    const char *const change[][2] = {{"\n", "\n"},
                                     {"\n", "\r\n"},
                                     {"\n", "      \n"},
                                     {"190\n", "190"},
                                     {"190\n", "190\n\n  \n"},
                                     {"    3  0.1250000E+02", "3 12.5 300.0"},
                                     {"   4.0000000   5.0000000   6.0000000", "4 5.0\t6e0"},
                                     {"three", "\xEF\xBB\xBFthree"}};
    for (size_t c = 0; c < sizeof change / sizeof *change; c++)
        check_sample(edited(ascii_fixture(), change[c][0], change[c][1]));
    Restart r = parsed(edited(ascii_fixture(), " 109.4712190", ""), any);
    assert_true(r.cell_angles_assumed && r.cell_angle[2] == 90 && r.cell_length[2] == 32);
    restart_free(&r);
}

static void names_each_ascii_fault(void **state)
{
    (void)state;
    const char *const fault[][3] = {
        {"    3  0.125", "1000000000  0.125", "the limits are 1 and 100000000"},
        {"    3  0.125", "99999999  0.125", "truncated"},
        {"    3  0.125", "    4  0.125", "line 4 has 3 numbers"},
        {"atoms\n", "atoms\nsecond title\n", "line 2"},
        {"1000.7654321", "************", "line 3: column 25 holds asterisks"},
        {"   5.0000000", "         NaN", "line 4: number 2 is nan"},
        {"   5.0000000", "   5,0000000", "line 4"},
        {"  30.0000000", " -30.0000000", "no periodic cell"},
        {"2190\n", "", "truncated"},
        {"190\n", "190\n1.0\n", "more than a box line"},
    };
    Restart r;
    for (size_t f = 0; f < sizeof fault / sizeof *fault; f++) {
        const Span text = edited(ascii_fixture(), fault[f][0], fault[f][1]);
        assert_refused(restart_parse(text.text, text.size, any, &r, &error), &error, fault[f][2]);
        assert_null(r.position);
    }
    const Span text = ascii_fixture();
    assert_refused(restart_parse(text.text, text.size, (RestartExpectation){5, 1}, &r, &error), &error,
                   "3 atoms and the topology has 5");
}

static void round_trips_every_shape(void **state)
{
    (void)state;
    for (int shape = 0; shape < 24; shape++) {
        Restart given = sample, r;
        given.atom_count = 1 + shape / 8;
        given.velocity = shape & 1 ? velocity : NULL;
        given.has_cell = (shape & 2) != 0;
        assert_ok(
            restart_write(scratch("shape").text, shape & 4 ? FORMAT_ASCII : FORMAT_NETCDF, &given, &error),
            &error);
        assert_ok(restart_read(scratch("shape").text, (RestartExpectation){0, given.has_cell}, &r, &error),
                  &error);
        assert_true(r.has_cell == given.has_cell && !r.velocity == !given.velocity &&
                    r.has_continuation == !(shape & 4));
        assert_memory_equal(r.position, position, (size_t)given.atom_count * sizeof(DVec));
        restart_free(&r);
        if (shape >= 16 && shape % 4 == 3)
            check_sample(file_content(scratch("shape").text));
    }
}

/* Changes the stored file as another program would: a variable's first value, or one of its attributes. */
static Span changed_netcdf(const char *variable, const char *attribute, double value)
{
    const Path path = scratch("changed");
    int id = 0, owner = NC_GLOBAL;
    save(path.text, stored_version_1());
    assert_int_equal(nc_open(path.text, NC_WRITE, &id), 0);
    assert_true(!variable || nc_inq_varid(id, variable, &owner) == 0);
    assert_int_equal(attribute ? nc_put_att_double(id, owner, attribute, NC_DOUBLE, 1, &value)
                               : nc_put_var1_double(id, owner, (size_t[]){0, 0}, &value),
                     0);
    assert_int_equal(nc_close(id), 0);
    return file_content(path.text);
}

static void drops_state_that_another_program_outdated(void **state)
{
    (void)state;
    const char *const variable[] = {"coordinates", "velocities",    "cell_lengths",
                                    "time",        "bornwald_step", "bornwald_unwrapped"};
    for (size_t v = 0; v < sizeof variable / sizeof *variable; v++) {
        Restart r = parsed(changed_netcdf(variable[v], NULL, 25), any);
        assert_true(r.continuation_stale && !r.has_continuation && !r.continuation.unwrapped &&
                    r.position[2].z == 6);
        restart_free(&r);
    }
    Restart r = parsed(changed_netcdf("velocities", "scale_factor", 1), any);
    assert_close(r.velocity[2].z, 0.8 / 20.455, 1e-16);
    restart_free(&r);
}

static void names_each_netcdf_fault(void **state)
{
    (void)state;
    Restart r;
    Span file = changed_netcdf(NULL, "bornwald_state_version", 2);
    assert_refused(restart_parse(file.text, file.size, any, &r, &error), &error, "version 2");
    file = changed_netcdf("coordinates", NULL, NAN);
    assert_refused(restart_parse(file.text, file.size, any, &r, &error), &error, "coordinates of atom 1");
    file = changed_netcdf("velocities", NULL, NC_FILL_DOUBLE);
    assert_refused(restart_parse(file.text, file.size, any, &r, &error), &error, "velocities of atom 1");
    file = edited(stored_version_1(), "angstrom", "nanomete");
    assert_refused(restart_parse(file.text, file.size, any, &r, &error), &error, "nanomete");
    file = stored_version_1();
    for (size_t size = 4; size < file.size; size++)
        assert_refused(restart_parse(file.text, size, any, &r, &error), &error, "truncated");
}

static void a_failed_write_keeps_the_last_good_file(void **state)
{
    (void)state;
    const Path path = scratch("kept");
    for (FileFormat format = FORMAT_NETCDF; format <= FORMAT_ASCII; format++) {
        assert_ok(restart_write(path.text, format, &sample, &error), &error);
        const int files = scratch_file_count();
        Restart bad = sample;
        bad.position = (DVec[]){{0, 0, 0}, {0, -1000, 0}, {0, 0, 0}};
        assert_refused(restart_write(path.text, FORMAT_ASCII, &bad, &error), &error, "atom 2 holds -1000");
        limit_file_size(100);
        const bw_status status = restart_write(path.text, format, &sample, &error);
        limit_file_size(0);
        assert_refused(status, &error, "kept: cannot write");
        bad.position[2].z = NAN;
        assert_refused(restart_write(path.text, format, &bad, &error), &error, "position of atom 3");
        check_sample(file_content(path.text));
        assert_int_equal(scratch_file_count(), files);
    }
    assert_refused(restart_write(scratch("no/such").text, FORMAT_NETCDF, &sample, &error), &error, "No such");
}

static void keeps_links_permissions_and_pipes(void **state)
{
    (void)state;
    struct stat info;
    assert_int_equal(symlink("target", scratch("link").text), 0);
    assert_ok(restart_write(scratch("link").text, FORMAT_ASCII, &sample, &error), &error);
    assert_int_equal(chmod(scratch("target").text, 0640), 0);
    assert_ok(restart_write(scratch("link").text, FORMAT_NETCDF, &sample, &error), &error);
    assert_true(lstat(scratch("link").text, &info) == 0 && S_ISLNK(info.st_mode));
    assert_true(stat(scratch("target").text, &info) == 0 && (info.st_mode & 0777) == 0640);
    check_sample(file_content(scratch("target").text));

    char piped[4096];
    assert_int_equal(mkfifo(scratch("pipe").text, 0600), 0);
    const int end = open(scratch("pipe").text, O_RDONLY | O_NONBLOCK);
    assert_true(end >= 0);
    assert_ok(restart_write(scratch("pipe").text, FORMAT_NETCDF, &sample, &error), &error);
    const ssize_t size = read(end, piped, sizeof piped);
    assert_true(size > 0 && close(end) == 0 && stat(scratch("pipe").text, &info) == 0 &&
                S_ISFIFO(info.st_mode));
    check_sample((Span){piped, (size_t)size});
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(opens_the_stored_version_1),
                                       cmocka_unit_test(reads_ascii_as_people_save_it),
                                       cmocka_unit_test(names_each_ascii_fault),
                                       cmocka_unit_test(round_trips_every_shape),
                                       cmocka_unit_test(drops_state_that_another_program_outdated),
                                       cmocka_unit_test(names_each_netcdf_fault),
                                       cmocka_unit_test(a_failed_write_keeps_the_last_good_file),
                                       cmocka_unit_test(keeps_links_permissions_and_pipes)};
    return cmocka_run_group_tests(tests, make_scratch, remove_scratch);
}
