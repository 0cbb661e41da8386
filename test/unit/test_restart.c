#include <fcntl.h>
#include <netcdf.h>
#include <pthread.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "unit/file_support.h"

static Error error;
static const RestartExpectation any = {0, 1, 0};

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
    assert_refused(restart_parse(text.text, text.size, (RestartExpectation){5, 1, 0}, &r, &error), &error,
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
        assert_ok(restart_read(scratch("shape").text, (RestartExpectation){0, given.has_cell, 0}, &r, &error),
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

/* The damage is refused unless its part is unused, and then the rest is whole. */
static void check_unused(Span content, unsigned part)
{
    Restart r;
    const RestartExpectation others = {0, 1, UNUSED_ALL_BUT_POSITIONS & ~part};
    assert_int_equal(restart_parse(content.text, content.size, others, &r, &error), BW_ERROR_INPUT);
    r = parsed(content, (RestartExpectation){0, 1, part});
    assert_memory_equal(r.position, position, sizeof position);
    assert_true(!r.velocity == (part == UNUSED_VELOCITIES) && r.time == (part == UNUSED_TIME ? 0 : 12.5));
    assert_true(part == UNUSED_CELL ? !r.has_cell : r.has_cell && r.cell_length[2] == 32);
    restart_free(&r);
}

static void a_damaged_part_stops_only_its_user(void **state)
{
    (void)state;
    check_unused(edited(ascii_fixture(), "   0.7000000", "************"), UNUSED_VELOCITIES);
    check_unused(edited(ascii_fixture(), " 109.4712190", "5156.6201562"), UNUSED_CELL);
    check_unused(edited(ascii_fixture(), "190\n", "190\nEND\n"), UNUSED_CELL);
    check_unused(edited(ascii_fixture(), "0.1250000E+02", "atoms"), UNUSED_TIME);
    check_unused(changed_netcdf("velocities", NULL, NAN), UNUSED_VELOCITIES);
    check_unused(changed_netcdf("cell_angles", NULL, 0), UNUSED_CELL);
    check_unused(changed_netcdf("time", NULL, NAN), UNUSED_TIME);
}

static Span with_velocity_unit(const char *unit)
{
    const Path path = scratch("unit");
    int id = 0, owner = 0;
    save(path.text, stored_version_1());
    assert_true(nc_open(path.text, NC_WRITE, &id) == 0 && nc_redef(id) == 0 &&
                nc_inq_varid(id, "velocities", &owner) == 0);
    assert_true(nc_put_att_text(id, owner, "units", strlen(unit), unit) == 0 && nc_close(id) == 0);
    return file_content(path.text);
}

static void judges_the_whole_unit(void **state)
{
    (void)state;
    const char *const same[] = {"Angstroms/picoseconds", "angstrom/ps", "angstrom per picosecond",
                                "A ps**-1"};
    const char *const other[] = {"angstrom/femtosecond", "angstrom", "nanometer/picosecond",
                                 "angstrom/picosecond2"};
    for (int u = 0; u < 4; u++) {
        Restart r;
        check_sample(with_velocity_unit(same[u]));
        const Span file = with_velocity_unit(other[u]);
        assert_refused(restart_parse(file.text, file.size, any, &r, &error), &error, other[u]);
    }
}

/* A NetCDF-4 restart of one atom, whose attributes are strings, as h5netcdf writes them. */
static Span netcdf_4(const char *unit)
{
    const Path path = scratch("hdf5");
    int id = 0, dimension[2] = {0}, variable = 0;
    assert_true(nc_create(path.text, NC_NETCDF4, &id) == 0 && nc_def_dim(id, "atom", 1, dimension) == 0 &&
                nc_def_dim(id, "spatial", 3, dimension + 1) == 0 &&
                nc_def_var(id, "coordinates", NC_DOUBLE, 2, dimension, &variable) == 0);
    assert_true(nc_put_att_string(id, NC_GLOBAL, "Conventions", 1, (const char *[]){"AMBERRESTART"}) == 0 &&
                nc_put_att_string(id, variable, "units", 1, &unit) == 0);
    assert_true(nc_put_var_double(id, variable, &position->x) == 0 && nc_close(id) == 0);
    return file_content(path.text);
}

static void *read_netcdf_4(void *content)
{
    const Span *file = content;
    Restart r;
    const int is_right =
        restart_parse(file->text, file->size, any, &r, &error) == BW_OK && r.position->z == position->z;
    restart_free(&r);
    return is_right ? content : NULL;
}

static void reads_netcdf_4_strings_in_silence_on_any_thread(void **state)
{
    (void)state;
    Restart r;
    Span file = netcdf_4("nanometer");
    assert_refused(restart_parse(file.text, file.size, any, &r, &error), &error, "nanometer");

    file = netcdf_4("angstrom");
    const int real_stderr = dup(STDERR_FILENO), log = open(scratch("log").text, O_WRONLY | O_CREAT, 0600);
    assert_true(real_stderr >= 0 && log >= 0 && dup2(log, STDERR_FILENO) >= 0);
    pthread_t thread = 0;
    void *result = NULL;
    const int ran =
        pthread_create(&thread, NULL, read_netcdf_4, &file) == 0 && pthread_join(thread, &result) == 0;
    assert_true(dup2(real_stderr, STDERR_FILENO) >= 0 && close(real_stderr) == 0);
    assert_true(ran && result && lseek(log, 0, SEEK_END) == 0 && close(log) == 0);
}

static void a_title_keeps_whole_characters(void **state)
{
    (void)state;
    char title[100] = "\xC3\x85 voil\xC3\xA0 ", expected[100] = "";
    memset(title + strlen(title), 'x', 78 - strlen(title));
    memcpy(expected, title, 78);
    memcpy(title + 78, "\xE2\x82\xAC", sizeof "\xE2\x82\xAC"); /* in bytes 79 to 81 */
    Restart r = parsed(edited(ascii_fixture(), "three atoms", title), any);
    assert_string_equal(r.title, expected);
    for (FileFormat format = FORMAT_NETCDF; format <= FORMAT_ASCII; format++) {
        assert_ok(restart_write(scratch("title").text, format, &r, &error), &error);
        Restart again = parsed(file_content(scratch("title").text), any);
        assert_string_equal(again.title, expected);
        restart_free(&again);
    }
    restart_free(&r);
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
                                       cmocka_unit_test(a_damaged_part_stops_only_its_user),
                                       cmocka_unit_test(judges_the_whole_unit),
                                       cmocka_unit_test(reads_netcdf_4_strings_in_silence_on_any_thread),
                                       cmocka_unit_test(a_title_keeps_whole_characters),
                                       cmocka_unit_test(a_failed_write_keeps_the_last_good_file),
                                       cmocka_unit_test(keeps_links_permissions_and_pipes)};
    return cmocka_run_group_tests(tests, make_scratch, remove_scratch);
}
