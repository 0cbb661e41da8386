#include "io/decomposition_table.h"

#define INDENT "                    "

static void print_sum(FILE *file, const char *title, const double *sum)
{
    (void)fprintf(file,
                  "\n\n" INDENT
                  "CHECK DECOMP - %s\n\n INTERNAL= %13.4f\n VDWAALS = %13.4f  EEL     = %13.4f\n"
                  " EGB     = %13.4f  ESURF   = %13.4f\n",
                  title, sum[BW_DECOMPOSED_INTERNAL], sum[BW_DECOMPOSED_LJ], sum[BW_DECOMPOSED_COULOMB],
                  sum[BW_DECOMPOSED_GB], sum[BW_DECOMPOSED_SURFACE]);
}

static void print_sums(FILE *file, const DecompositionTable *table)
{
    static const char *const title[BW_SUM_COUNT] = {[BW_SUM_SELF] = "SELF ENERGIES (w/o REST)",
                                                    [BW_SUM_INDIRECT] = "INDIRECT ENERGIES (w/o REST)",
                                                    [BW_SUM_DIRECT] = "DIRECT ENERGIES (w/o REST)",
                                                    [BW_SUM_REST] = "REST ENERGIES"};
    double total[BW_DECOMPOSED_COUNT] = {0};
    for (int s = 0; s < BW_SUM_COUNT; s++)
        for (int c = 0; c < BW_DECOMPOSED_COUNT; c++)
            total[c] += table->sum[s][c];
    print_sum(file, "TOTAL ENERGIES (w/ REST)", total);
    for (int s = 0; s < BW_SUM_COUNT; s++)
        print_sum(file, title[s], table->sum[s]);
}

/* A table of the side chains, the backbone, or both. */
typedef struct Part {
    const char *name;
    int has_side_chain, has_backbone;
} Part;

static void print_numbers(FILE *file, const DecompositionTable *table, Part part, size_t row)
{
    for (int c = 0; c < BW_DECOMPOSED_COUNT; c++) {
        const double value = (part.has_side_chain ? table->row[row][0][c] : 0) +
                             (part.has_backbone ? table->row[row][1][c] : 0);
        (void)fprintf(file, table->scheme > 2 ? " %12.6f" : " %9.3f", value);
    }
    (void)fputc('\n', file);
}

static int is_listed(const DecompositionTable *table, int residue)
{
    return table->role[residue] & BW_ROLE_LISTED;
}

static void print_residues(FILE *file, const DecompositionTable *table, Part part)
{
    (void)fprintf(file,
                  INDENT
                  "PRINT DECOMP - %s ENERGIES\n\n    resid |internal |vdw      |eel      |pol      |sas\n"
                  "============================================================\n",
                  part.name);
    size_t row = 0;
    for (int i = 0; i < table->residue_count; i++)
        if (is_listed(table, i)) {
            (void)fprintf(file, "%cDC %6d", part.name[0], i + 1);
            print_numbers(file, table, part, row++);
        }
}

static void print_pairs(FILE *file, const DecompositionTable *table, Part part)
{
    (void)fprintf(file,
                  INDENT "PRINT PAIR DECOMP - %s ENERGIES\n\n"
                         "    resid1 ->resid2 |internal    |vdw         |eel         |pol         |sas\n"
                         "=============================================================================\n",
                  part.name);
    size_t row = 0;
    for (int i = 0; i < table->residue_count; i++)
        for (int j = 0; is_listed(table, i) && j < table->residue_count; j++)
            if (is_listed(table, j)) {
                (void)fprintf(file, "%cDC %7d->%7d", part.name[0], i + 1, j + 1);
                print_numbers(file, table, part, row++);
            }
}

void decomposition_table_print(FILE *file, const DecompositionTable *table)
{
    static const Part parts[] = {{"TOTAL", 1, 1}, {"SIDECHAIN", 1, 0}, {"BACKBONE", 0, 1}};
    print_sums(file, table);
    (void)fputs("\n\n\n\n", file);
    for (size_t p = 0; p < sizeof parts / sizeof *parts; p++) {
        (table->scheme > 2 ? print_pairs : print_residues)(file, table, parts[p]);
        (void)fputs("\n\n", file);
    }
}
