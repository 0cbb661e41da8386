/* Just enough of a reader for an ASCII restart file that has velocities. A real host has its own. */
#ifndef EXAMPLES_INPCRD_H
#define EXAMPLES_INPCRD_H

#include <stdio.h>
#include <stdlib.h>

/* Numbers are 12 characters wide, six to a line. */
static int read_numbers(FILE *file, double *numbers, int count)
{
    for (int i = 0; i < count; i++) {
        char field[13] = "", rest[128] = "", *end = NULL;
        if (fread(field, 1, 12, file) != 12)
            return 0;
        numbers[i] = strtod(field, &end);
        if (end == field || ((i % 6 == 5 || i == count - 1) && !fgets(rest, sizeof rest, file)))
            return 0;
    }
    return 1;
}

/* `cell` is NULL if the file has no box. Returns 0 on failure. */
static int read_inpcrd(const char *path, int atom_count, double *positions, double *velocities, double *cell)
{
    FILE *file = fopen(path, "r");
    if (!file)
        return 0;
    char title[256] = "", header[256] = "";
    const int read = fgets(title, sizeof title, file) && fgets(header, sizeof header, file) &&
                     strtol(header, NULL, 10) == atom_count &&
                     read_numbers(file, positions, 3 * atom_count) &&
                     read_numbers(file, velocities, 3 * atom_count) && (!cell || read_numbers(file, cell, 6));
    return fclose(file) == 0 && read;
}

#endif
