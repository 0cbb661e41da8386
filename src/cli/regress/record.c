#include "cli/regress/record.h"

#include <jansson.h>
#include <stdlib.h>
#include <string.h>

#include "io/file_output.h"

enum {
    RECORD_FORMAT = 1 /* goes up if a field changes its meaning */
};

/* Leaves *values NULL if there is no such field. */
static bw_status read_numbers(const json_t *record, const char *key, size_t count, double **values,
                              Error *error)
{
    const json_t *list = json_object_get(record, key);
    if (!list)
        return BW_OK;
    if (json_array_size(list) != count)
        return FAIL(error, BW_ERROR_INPUT, "\"%s\" must be a list of %zu numbers", key, count);
    *values = allocate(count, sizeof **values, error);
    if (!*values)
        return BW_ERROR_MEMORY;
    for (size_t i = 0; i < count; i++) {
        if (!json_is_number(json_array_get(list, i)))
            return FAIL(error, BW_ERROR_INPUT, "entry %zu of \"%s\" is no number", i + 1, key);
        (*values)[i] = json_number_value(json_array_get(list, i));
    }
    return BW_OK;
}

static bw_status read_energies(const json_t *energies, Results *results, Error *error)
{
    if (!json_is_object(energies))
        return FAIL(error, BW_ERROR_INPUT, "has no \"energies\"");
    for (int term = 0; term < BW_ENERGY_COUNT; term++) {
        const json_t *value = json_object_get(energies, TERM_NAME[term]);
        if (value && !json_is_number(value))
            return FAIL(error, BW_ERROR_INPUT, "the energy \"%s\" is no number", TERM_NAME[term]);
        results->energy[term] = json_number_value(value);
    }
    return BW_OK;
}

static bw_status read_fields(const json_t *record, int atom_count, Results *results, Error *error)
{
    const double format = json_number_value(json_object_get(record, "format"));
    const double atoms = json_number_value(json_object_get(record, "atoms"));
    if (format < 1)
        return FAIL(error, BW_ERROR_INPUT,
                    "has no \"format\", so it does not come from \"regress --record\"");
    if (format > RECORD_FORMAT)
        return FAIL(error, BW_ERROR_UNSUPPORTED, "has format %g, which needs a later release than %s", format,
                    bw_version());
    if (atoms != atom_count)
        return FAIL(error, BW_ERROR_INPUT, "is for %.0f atoms, but the prmtop has %d", atoms, atom_count);
    results->stopped = json_is_true(json_object_get(record, "stops"));
    if (results->stopped)
        return BW_OK;
    TRY(read_energies(json_object_get(record, "energies"), results, error));
    double *force = NULL;
    const bw_status status = read_numbers(record, "forces", 3 * (size_t)atom_count, &force, error);
    results->force = (DVec *)force;
    TRY(status);
    return read_numbers(record, "born_radii", (size_t)atom_count, &results->born, error);
}

static bw_status parse(Span content, int atom_count, Results *results, Error *error)
{
    Lines lines = {0};
    json_error_t problem = {0};
    TRY(lines_begin(content, &lines, error));
    json_t *record = json_loadb(lines.rest.text, lines.rest.size, JSON_REJECT_DUPLICATES, &problem);
    if (!record)
        return FAIL(error, BW_ERROR_INPUT, "line %d: %s", problem.line, problem.text);
    const bw_status status = read_fields(record, atom_count, results, error);
    json_decref(record);
    return status;
}

bw_status record_read(const char *path, int atom_count, Results *results, Error *error)
{
    FileView view = {0};
    *results = (Results){.source = "the record"};
    bw_status status = file_view_open(path, &view, error);
    if (status == BW_OK)
        status = parse(view.content, atom_count, results, error);
    file_view_close(&view);
    return file_blame(path, status, error);
}

/* These return 0 if all went well, as Jansson's calls do. */
static int put_numbers(json_t *record, const char *key, const double *values, size_t count)
{
    json_t *list = json_array();
    int failed = 0;
    for (size_t i = 0; i < count; i++)
        failed |= json_array_append_new(list, json_real(values[i]));
    return failed | json_object_set_new(record, key, list);
}

static int put_results(json_t *record, size_t atoms, const Results *results)
{
    if (results->stopped)
        return json_object_set_new(record, "stops", json_true());
    json_t *energies = json_object();
    int failed = 0;
    for (int term = 0; term < BW_ENERGY_COUNT; term++)
        failed |= json_object_set_new(energies, TERM_NAME[term], json_real(results->energy[term]));
    failed |= json_object_set_new(record, "energies", energies);
    failed |= put_numbers(record, "forces", &results->force->x, 3 * atoms);
    return failed | (results->born ? put_numbers(record, "born_radii", results->born, atoms) : 0);
}

bw_status record_write(const char *path, int atom_count, const Results *results, Error *error)
{
    json_t *record =
        json_pack("{si ss si}", "format", RECORD_FORMAT, "release", bw_version(), "atoms", atom_count);
    char *text = record && put_results(record, (size_t)atom_count, results) == 0
                     ? json_dumps(record, JSON_INDENT(1) | JSON_REAL_PRECISION(13))
                     : NULL;
    json_decref(record);
    if (!text)
        return FAIL(error, BW_ERROR_MEMORY, "%s: out of memory", path);
    const size_t length = strlen(text);
    text[length] = '\n';
    const bw_status status = file_replace(path, (Span){text, length + 1}, error);
    free(text);
    return file_blame(path, status, error);
}
