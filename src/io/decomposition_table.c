#include "io/decomposition_table.h"

#include <math.h>

#include "io/text.h"

#define INDENT "                    "

enum {
    PAGE_BYTES = 1 << 15,
    LONGEST_ROW = 2048 /* with the greatest doubles */
};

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
    const char *name, *label;
    int has_side_chain, has_backbone;
} Part;

/* Rows on their way to the file. They can be most of a run's work, and printf is several times slower than
 * format_fixed. */
typedef struct Page {
    FILE *file;
    size_t used;
    char text[PAGE_BYTES + LONGEST_ROW];
} Page;

static void flush_page(Page *page)
{
    (void)fwrite(page->text, 1, page->used, page->file);
    page->used = 0;
}

/* As "%#*.*f", so a number that does not fit takes more columns. */
static void add_number(Page *page, int width, int decimals, double value)
{
    char *field = page->text + page->used;
    if (!format_fixed(field, width, decimals, value))
        width = snprintf(field, sizeof page->text - page->used, "%#*.*f", width, decimals, value);
    page->used += (size_t)width;
}

/* As "%s%*d". */
static void add_residue(Page *page, const char *before, int width, int residue)
{
    while (*before)
        page->text[page->used++] = *before++;
    add_number(page, width + 1, 0, residue + 1);
    page->used--; /* the decimal point */
}

static void end_row(Page *page, const DecompositionTable *table, Part part, size_t row)
{
    const int by_pair = table->scheme > 2;
    for (int c = 0; c < BW_DECOMPOSED_COUNT; c++) {
        const double value = (part.has_side_chain ? table->row[row][0][c] : 0) +
                             (part.has_backbone ? table->row[row][1][c] : 0);
        page->text[page->used++] = ' ';
        /* Rounding must not give a sign to the area of a buried residue. */
        add_number(page, by_pair ? 12 : 9, by_pair ? 6 : 3, fabs(value) < 1e-9 ? 0 : value);
    }
    page->text[page->used++] = '\n';
    if (page->used >= PAGE_BYTES)
        flush_page(page);
}

static int is_listed(const DecompositionTable *table, int residue)
{
    return table->role[residue] & BW_ROLE_LISTED;
}

static void print_residues(Page *page, const DecompositionTable *table, Part part)
{
    (void)fprintf(page->file,
                  INDENT
                  "PRINT DECOMP - %s ENERGIES\n\n    resid |internal |vdw      |eel      |pol      |sas\n"
                  "============================================================\n",
                  part.name);
    size_t row = 0;
    for (int i = 0; i < table->residue_count; i++)
        if (is_listed(table, i)) {
            add_residue(page, part.label, 6, i);
            end_row(page, table, part, row++);
        }
}

static void print_pairs(Page *page, const DecompositionTable *table, Part part)
{
    (void)fprintf(page->file,
                  INDENT "PRINT PAIR DECOMP - %s ENERGIES\n\n"
                         "    resid1 ->resid2 |internal    |vdw         |eel         |pol         |sas\n"
                         "=============================================================================\n",
                  part.name);
    size_t row = 0;
    for (int i = 0; i < table->residue_count; i++)
        for (int j = 0; is_listed(table, i) && j < table->residue_count; j++)
            if (is_listed(table, j)) {
                add_residue(page, part.label, 7, i);
                add_residue(page, "->", 7, j);
                end_row(page, table, part, row++);
            }
}

void decomposition_table_print(FILE *file, const DecompositionTable *table)
{
    static const Part parts[] = {
        {"TOTAL", "TDC ", 1, 1}, {"SIDECHAIN", "SDC ", 1, 0}, {"BACKBONE", "BDC ", 0, 1}};
    Page page = {.file = file};
    print_sums(file, table);
    (void)fputs("\n\n\n\n", file);
    for (size_t p = 0; p < sizeof parts / sizeof *parts; p++) {
        (table->scheme > 2 ? print_pairs : print_residues)(&page, table, parts[p]);
        flush_page(&page);
        (void)fputs("\n\n", file);
    }
}
