/* The mdin reader: spellings that must read alike, traps that must be named, and seeded damage. */
#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "io/mdin_keys.h"
#include "support/backends.h"

enum {
    TEXT_SIZE = 8192
};

#define COUNT(array) (sizeof(array) / sizeof *(array))

typedef struct Parsed {
    Mdin mdin;
    Problems problems;
} Parsed;

static Parsed parse(const char *text)
{
    Parsed parsed = {0};
    mdin_parse(text, strlen(text), "mdin", &parsed.mdin, &parsed.problems);
    return parsed;
}

static void release(Parsed *parsed)
{
    mdin_free(&parsed->mdin);
    problems_free(&parsed->problems);
}

static Parsed parse_cleanly(const char *text)
{
    const Parsed parsed = parse(text);
    if (parsed.problems.kept > 0)
        fail_msg("%s\ngave: %s", text, parsed.problems.item[0].message);
    return parsed;
}

static void assert_says(const char *text, int is_error, const char *words)
{
    Parsed parsed = parse(text);
    int found = 0;
    for (int i = 0; i < parsed.problems.kept; i++)
        found |=
            parsed.problems.item[i].is_error == is_error && strstr(parsed.problems.item[i].message, words);
    if (!found || (!is_error && parsed.problems.error_count > 0))
        fail_msg("%s\ndid not give \"%s\" but: %s", text, words,
                 parsed.problems.kept ? parsed.problems.item[0].message : "nothing");
    release(&parsed);
}

static void assert_is_the_sample(const char *text)
{
    Parsed parsed = parse_cleanly(text);
    const Mdin *mdin = &parsed.mdin;
    if (mdin->nstlim != 3000000000 || mdin->dt != 0.002 || mdin->cut != 20 || mdin->ntr != 1 ||
        mdin->restraint_wt != 5 || !mdin->restraintmask ||
        strcmp(mdin->restraintmask, ":1-5 & !@H=,O5'") != 0)
        fail_msg("misread: %s", text);
    release(&parsed);
}

#define HOLD "ntr=1, restraint_wt=5.0, restraintmask=\":1-5 & !@H=,O5'\""
#define BODY "nstlim=3000000000, dt=0.002, cut=20.0, " HOLD

static void spellings_read_alike(void **state)
{
    static const char *const texts[] = {
        "title\n &cntrl\n " BODY ",\n /\n",
        "&cntrl " BODY "/",
        "&cntrl ifqnt=1, ntt=2, " BODY ", IFQNT=0, ntt=0 /",
        "one & two\n$Id: cut=9 / 'x\nnstlim=4\n/\n&cntrl " BODY "\n&end\n",
        " $cntrl " BODY " $end\n",
        " $CNTRL " BODY " $\n",
        "&cntrl " BODY "\n&END\n/\n &end\nEND\n",
        "\xEF\xBB\xBF&cntrl\r\n\t" BODY "\r\n/\r\n",
        "title\r&cntrl\r" BODY "\r/\r",
        "&cntrl ,NSTLIM\xC2\xA0=\xC2\xA0 3e9,, Dt = 2.d-3 cut=\n 2.0D1 " HOLD " /",
        "&cntrl ! 1/2 'ns\n# cut=3 / \"\n" BODY " ! it's / over\n / ! ntt=3\n",
        "&cntrl cut=9, nstlim=+3000000000., dt=.002#x\n cut=20!y\n" HOLD "&end",
        "&cntrl " BODY ", restraintmask=' :1-5 & !@H=,\nO5'' ' /",
        "&cntrl " BODY ", restraintmask=\xE2\x80\x9C:1-5 & !@H=,O5'\xE2\x80\x9D /",
        "&ewald skinnb=3, mlimit(1)=4 / &cntrl " BODY " / &wt type='END' /\nLISTOUT=POUT\n",
        "&cntrl " BODY ", ibelly=0, vrand=0, plumed=0, nsnb=10, ntrx=1, clambda=.5, noshakemask='', scee=1.2,"
        " nmropt=1 /\n&wt /\n&rst iat=0 /\n",
    };
    (void)state;
    for (size_t i = 0; i < COUNT(texts); i++)
        assert_is_the_sample(texts[i]);
}

static void defaults_follow_other_keys(void **state)
{
    (void)state;
    Parsed parsed = parse_cleanly("&cntrl nstlim=70 /");
    const Mdin *mdin = &parsed.mdin;
    assert_true(mdin->ntb == 1 && mdin->cut == 8 && mdin->ntwr == 70 && mdin->netfrc == 1 && mdin->ig == -1);
    assert_true(mdin->vlimit == 0 && mdin->nscm == 1000 && mdin->ntpr == 50 && mdin->dt == 0.001);
    release(&parsed);
    parsed = parse_cleanly("&cntrl igb=8 /");
    assert_true(mdin->ntb == 0 && mdin->cut == 9999 && mdin->offset == 0.195141);
    release(&parsed);
    parsed = parse_cleanly("&cntrl ntp=1, ntx=7, irest=1, " HOLD " /");
    assert_true(mdin->ntb == 2 && mdin->netfrc == 0 && mdin->nscm == 0);
    release(&parsed);
    parsed = parse_cleanly("&cntrl imin=1 /");
    assert_int_equal(mdin->netfrc, 0);
    release(&parsed);
}

static void ramps_and_groups_are_kept(void **state)
{
    (void)state;
    Parsed parsed = parse_cleanly("heat\n&cntrl nmropt=1, ntt=1, ntr=1 /\n"
                                  "&wt type='temp0', istep1=5, istep2=10, value1=1, value2=2 /\n"
                                  "&wt TYPE=TEMP0, value1=7 /\n&wt type='END' /\nLISTIN=POUT\n&end\n"
                                  "cut=9 is a title here\n1.0\nRES 1 2\nEND\nEND\n");
    const Mdin *mdin = &parsed.mdin;
    assert_int_equal(mdin->ramp_count, 2);
    assert_true(mdin->ramp[0].first_step == 5 && mdin->ramp[0].last_step == 10 && mdin->ramp[0].to == 2);
    assert_true(mdin->ramp[1].first_step == 0 && mdin->ramp[1].last_step == 0 && mdin->ramp[1].from == 7);
    assert_string_equal(mdin->group_text, "cut=9 is a title here\n1.0\nRES 1 2\nEND\nEND");
    assert_int_equal(mdin->group_line, 8);
    release(&parsed);
}

static void traps_are_errors(void **state)
{
    static const char *const row[][2] = {
        {"t\n&cntrl\n dt=1/2, cut=9 /", "line 3: the slash in dt=1/2"},
        {"&cntrl dt=1 / 500\n/", "the slash in"},
        {"&cntrl\n nstlim=1,000 /", "line 2: nstlim=1,000 gives 2 values"},
        {"&cntrl dt=0,002 /", "gives 2 values"},
        {"&cntrl temp0=300 K /", "gives 2 values"},
        {"&cntrl restraintmask=@CA,C /", "in quotes"},
        {"&cntrl temp0=, cut=9 /", "temp0= has no value"},
        {"&cntrl temp0=$T /", "temp0=$T is not a number"},
        {"&cntrl cut=nan /", "not a number"},
        {"&cntrl cut=1e999 /", "not a number"},
        {"&cntrl nstlim=2.5 /", "whole number"},
        {"&cntrl nstlim=99999999999999999999 /", "whole number"},
        {"&cntrl cut=0 /", "above 0"},
        {"&cntrl ntwx=-1 /", "at least 0"},
        {"&cntrl cut=9\n nstlim 500\n /", "line 2: \"nstlim 500\""},
        {"&cntrl restraintmask=':1,\n ntr=1 /", "line 1: the quotes"},
        {"&cntrl cut=9", "never closed"},
        {"&cntrl cut=9\n&ewald order=4 /", "never closed"},
        {"&cntrl /\n&cntrl cut=9 /", "line 2: a second &cntrl"},
        {"&cntrl cut=9 /\n ntt=3\n/\n", "line 2: ntt is outside"},
        {"cntrl cut=9 /", "no line that begins with &cntrl"},
        {"&cntrl /\n&ewlad order=4 /", "&ewald"},
        {"&cntrl gama_ln=1 /", "The nearest is gamma_ln"},
        {"&cntrl nstilm=1 /", "The nearest is nstlim"},
        {"&cntrl skinnb=1 /", "belongs in &ewald"},
        {"&cntrl nmropt=1 /\n&wt type='TEMP0', istep1=9, istep2=3 /", "before it begins"},
        {"&cntrl nmropt=1 /\n&wt type='TEMP0', istep2=9, value2=5, imult=1 /",
         "line 2: an end of a geometric ramp"},
        {"&cntrl nmropt=1 /\n&wt type='TAUTP' /", "TAUTP"},
        {"&cntrl nmropt=1 /\nDISANG=a\nDISANG=b\n", "line 3: a second DISANG"},
        {"&cntrl nmropt=1 /\nDISANG=a\n&rst iat=1,2 /", "line 3: sander would skip this &rst"},
        {"&cntrl ntf=2 /", "ntf=2 leaves out"},
        {"&cntrl irest=1 /", "ntx=5"},
        {"&cntrl gamma_ln=2 /", "ntt=3"},
        {"&cntrl igb=1, ntb=1 /", "cannot be periodic"},
        {"&cntrl ntp=1, ntb=1 /", "ntb=2"},
        {"&cntrl ntb=2 /", "ntp=0"},
        {"&cntrl ntp=3 /", "csurften"},
        {"&cntrl ntr=1 /", "names no atoms"},
        {"&cntrl ntwv=-1 /", "ntwx"},
        {"&cntrl ntt=2 /", "Andersen"},
        {"&cntrl ifqnt=1 /", "QM/MM"},
        {"&cntrl icfe=1 /", "needs timask1 or timask2"},
        {"&cntrl crgmask=':1' /", "set icfe=1"},
        {"&cntrl scaledmd=1 /", "scaled dynamics"},
        {"&cntrl icnstph=2 /", "constant pH"},
        {"&cntrl iamoeba=1 /", "AMOEBA"},
        {"&cntrl scee=2 /", "scee=2"},
        {"&cntrl igb=8, screen_h=1 /", "GBn2's parameters"},
        {"&cntrl igb=7, gbneckscale=-1 /", "gbneckscale=-1 must be"},
        {"&cntrl ntb=0 / &ewald eedmeth=5 /", "Coulomb's law"},
        {"&cntrl vv=1 /", "velocity Verlet"},
        {"&cntrl vdwscale=0.5 /", "van der Waals"},
        {"&cntrl ntt=1, tautp=0 /", "tautp=0 must be above 0"},
        {"&cntrl rgbmax=0, igb=1 /", "rgbmax=0 must be above 0"},
        {"&cntrl imin=1, ntt=77 /", "ntt=77"},
        {"&cntrl imin=1, temp0=-5 /", "at least 0"},
        {"&cntrl ntmin=9 /", "ntmin=9"},
        {"&cntrl efz=1, efn=1 /", "varies with time or the cell"},
    };
    (void)state;
    for (size_t i = 0; i < COUNT(row); i++)
        assert_says(row[i][0], 1, row[i][1]);
}

static void settings_without_effect_are_warnings(void **state)
{
    static const char *const row[][2] = {
        {"&cntrl cut=9 / ntt=3", "ntt has no effect"},
        {"&cntrl restraintmask=':1', restraint_wt=1 /", "ntr=0"},
        {"&cntrl /\ntitle\n1.0\nRES 1 2\nEND\nEND", "ntr=0"},
        {"&cntrl ntr=1, restraintmask=':1' /", "restraint_wt is 0"},
        {"&cntrl ntt=3 /", "gamma_ln=0"},
        {"&cntrl saltcon=0.1 /", "saltcon"},
        {"&cntrl igb=6, saltcon=0.1 /", "saltcon"},
        {"&cntrl igb=6, extdiel=4 /", "extdiel"},
        {"&cntrl igb=6, gbsa=1 /", "vacuum"},
        {"&cntrl igb=5, surften=0.0072 /", "gbsa=0"},
        {"&cntrl temp0=310 /", "ntt=0"},
        {"&cntrl ntx=5, tempi=100 /", "ntx=5"},
        {"&cntrl barostat=2 /", "ntp=0"},
        {"&cntrl imin=1, ntwv=1 /", "no velocities"},
        {"&cntrl imin=1, ntwe=1 /", "no mden"},
        {"&cntrl igb=1, iwrap=1 /", "iwrap"},
        {"&cntrl imin=1, ntp=1 /", "keeps the cell"},
        {"&cntrl /\nDISANG=x", "nmropt=0"},
        {"&cntrl imin=1, irest=1 /", "dynamics would refuse"},
        {"&cntrl imin=1, gamma_ln=2 /", "dynamics would refuse"},
        {"&cntrl imin=1, ntwf=-1 /", "ntwx=0"},
        {"&cntrl imin=1, ntwx=1, ntwf=-1, ioutfm=0 /", "ioutfm=0"},
        {"&cntrl ntt=1 /\n&wt type='REST', iinc=5 /",
         "line 2: this &wt is skipped, as in sander, since nmropt=0"},
        {"&cntrl nmropt=1 /\n&wt type='END' /\n&wt type='TAUTP' /", "line 3: this &wt is skipped"},
    };
    (void)state;
    for (size_t i = 0; i < COUNT(row); i++)
        assert_says(row[i][0], 0, row[i][1]);
}

static void skipped_cards_make_no_ramp(void **state)
{
    (void)state;
    Parsed parsed = parse("&wt type='TEMP0', value1=1 /\n&wt type='END' /\n&wt type='TEMP0', value1=2 /\n"
                          "&wt type='END' /\n&cntrl ntt=1, nmropt=1 /");
    assert_true(parsed.mdin.ramp_count == 1 && parsed.mdin.ramp[0].from == 1 && parsed.problems.kept == 1);
    release(&parsed);
    parsed = parse("&cntrl ntt=1 /\n&wt type='TEMP0', value1=1 /\n&wt type='END' /");
    assert_true(parsed.mdin.ramp_count == 0 && parsed.problems.kept == 1);
    release(&parsed);
}

static void a_value_that_is_not_used_passes(void **state)
{
    static const char *const texts[] = {
        "&cntrl rgbmax=0, extdiel=0, tol=0, tautp=0, barostat=0, mcbarint=0, ntmin=3, dx0=0, alpb=1 /",
        "&cntrl ntt=2, nrespa=2, ischeme=1, noshakemask=':1', baroscalingdir=1, imin=1 /",
        "&ewald order=8, vdwmeth=2, eedmeth=5, use_pme=0 / &cntrl igb=5, dielc=0, gbalphaH=2, sh=2 /",
        "&cntrl ntb=0, nscm=-1, ntwprt=-1 / &ewald eedmeth=4 /",
        "&cntrl igb=8, gbalphaH=0.788440, gbgammaP=.1064245, Ss=-0.703469, gbneckscale=0.826836 /",
    };
    (void)state;
    for (size_t i = 0; i < COUNT(texts); i++) {
        Parsed parsed = parse_cleanly(texts[i]);
        const Mdin *mdin = &parsed.mdin;
        assert_true(mdin->rgbmax == 25 && mdin->ntt == 0 && mdin->order == 4 && mdin->nscm >= 0 &&
                    mdin->ntwprt == 0);
        release(&parsed);
    }
}

static void the_text_keeps_its_characters(void **state)
{
    static const char text[] = "d\xC3\xA9j\xC3\xA0 vu\n&cntrl /";
    (void)state;
    Parsed parsed = parse_cleanly(text);
    assert_string_equal(parsed.mdin.text, text);
    release(&parsed);
}

static void what_is_no_text_or_too_large_is_refused(void **state)
{
    (void)state;
    Parsed parsed = {0};
    mdin_parse("&\0c\0n\0", 6, "mdin", &parsed.mdin, &parsed.problems);
    assert_non_null(strstr(parsed.problems.item[0].message, "UTF-16"));
    release(&parsed);
    mdin_read("/dev/zero", &parsed.mdin, &parsed.problems);
    assert_non_null(strstr(parsed.problems.item[0].message, "larger than"));
    release(&parsed);
}

static size_t draw(uint64_t *seed, size_t limit)
{
    *seed = *seed * 6364136223846793005U + 1442695040888963407U;
    return (size_t)(*seed >> 33) % limit;
}

static void append(char *text, const char *more)
{
    const size_t length = strlen(text);
    (void)snprintf(text + length, TEXT_SIZE - length, "%s", more);
}

#define PICK(seed, ...) ((const char *[]){__VA_ARGS__})[draw(seed, COUNT(((const char *[]){__VA_ARGS__})))]

static void write_at_random(uint64_t *seed, char *text)
{
    const char *pair[][2] = {
        {"nstlim", PICK(seed, "3000000000", "3e9", "3.D+9")},
        {"dt", PICK(seed, "0.002", ".002", "2d-3", "+2.E-03")},
        {"cut", PICK(seed, "20", "20.", "2.0d1")},
        {"ntr", PICK(seed, "1", "01", "1.0")},
        {"restraint_wt", "5"},
        {"restraintmask", PICK(seed, "\":1-5 & !@H=,O5'\"", "':1-5 & !@H=,O5'''")},
    };
    *text = 0;
    append(text, PICK(seed, "", "\xEF\xBB\xBF", "a title\n", "two = 2\r\nlines / here\r\n"));
    append(text, PICK(seed, "&cntrl ", " &CNTRL\n", "\t$cntrl\r\n", "&cntrl cut=7,"));
    const size_t first = draw(seed, COUNT(pair));
    for (size_t i = 0; i < COUNT(pair); i++) {
        const char *const *chosen = pair[(first + i) % COUNT(pair)];
        const size_t start = strlen(text);
        append(text, chosen[0]);
        for (char *letter = text + start; *letter; letter++)
            if (draw(seed, 3) == 0)
                *letter = (char)toupper((unsigned char)*letter);
        append(text, PICK(seed, "=", " = ", "\t=\t", "=\n", "\xC2\xA0= "));
        append(text, chosen[1]);
        append(text,
               PICK(seed, ",", " ", ",,", "\n", " ,\r\n", "! 1/2 '\n", " # \" /\n", "\xC2\xA0", ",\n\n"));
    }
    append(text, PICK(seed, "/", " /\n", "&end", "\n &END\r\n", "$end\n", "/\n/\n", "/\nnotes\n"));
}

static void random_spellings_read_alike(void **state)
{
    char text[TEXT_SIZE];
    uint64_t seed = 1;
    (void)state;
    for (int trial = 0; trial < 5000; trial++) {
        write_at_random(&seed, text);
        assert_is_the_sample(text);
    }
}

static void assert_in_ranges(const Mdin *mdin)
{
    for (const Option *option = option_table; option < option_table + OPTION_COUNT; option++)
        if (option->key && option->type != OPTION_TEXT)
            assert_string_equal(option_broken_rule(option, mdin_number(mdin, option)).text, "");
}

static void damaged_files_are_refused_or_in_range(void **state)
{
    static const char damage[] = "/&$!#'\"=,() \n-.e9\xC2";
    char text[TEXT_SIZE];
    uint64_t seed = 2;
    int refused = 0;
    (void)state;
    for (int trial = 0; trial < 10000; trial++) {
        write_at_random(&seed, text);
        for (size_t edits = 1 + draw(&seed, 4); edits > 0 && *text; edits--)
            text[draw(&seed, strlen(text))] = damage[draw(&seed, sizeof damage)];
        Parsed parsed = parse(text);
        refused += parsed.problems.error_count > 0;
        assert_in_ranges(&parsed.mdin);
        for (int i = 0; i < parsed.problems.kept; i++)
            assert_memory_equal(parsed.problems.item[i].message, "mdin: ", 6);
        release(&parsed);
    }
    assert_in_range(refused, 5000, 9999);
}

/* A copy that stopped early must never run with the remaining keys at their defaults. */
static void every_truncation_is_refused(void **state)
{
    char text[] = "title\n &cntrl\n " BODY ",\n /";
    (void)state;
    for (size_t length = sizeof text - 1; length-- > 0;) {
        text[length] = 0;
        Parsed parsed = parse(text);
        assert_true(parsed.problems.error_count > 0);
        release(&parsed);
    }
}

static void assert_documented(const char *page, const char *names)
{
    for (const char *word = names; *word; word += strspn(word, " ")) {
        char quoted[64];
        const size_t length = strcspn(word, " ");
        (void)snprintf(quoted, sizeof quoted, "`%.*s`", (int)length, word);
        if (!strstr(page, quoted))
            fail_msg("docs/mdin.md lacks %s", quoted);
        word += length;
    }
}

static void the_manual_lists_every_key(void **state)
{
    static char page[1 << 16];
    (void)state;
    FILE *file = fopen(source_path("docs/mdin.md"), "r");
    assert_non_null(file);
    assert_in_range(fread(page, 1, sizeof page - 1, file), 1, sizeof page - 2);
    assert_int_equal(fclose(file), 0);

    for (const MdinSwitch *row = mdin_switches; row->namelist; row++)
        assert_documented(page, row->names);
    for (const MdinIdleKeys *row = mdin_idle_keys; row->namelist; row++)
        assert_documented(page, row->names);

    /* The tables of supported keys have a row each, which begins "| `key` | default | ". */
    int keys = 0, rows = 0;
    for (const Option *key = option_table; key < option_table + OPTION_COUNT; key++) {
        if (!key->key)
            continue;
        keys++;
        char start[64];
        (void)snprintf(start, sizeof start, "\n| `%s` | ", key->key);
        const char *row = strstr(page, start);
        const char *fallback = row ? row + strlen(start) : "0";
        if (!row || ((isdigit((unsigned char)*fallback) || *fallback == '-') &&
                     strtod(fallback, NULL) != key->fallback))
            fail_msg("docs/mdin.md has no row for %s with the default %g", key->key, key->fallback);
    }
    const char *end = strstr(page, "\n## Keys that are refused");
    for (const char *row = strstr(page, "\n| `"); row && row < end; row = strstr(row + 1, "\n| `"))
        rows++;
    assert_int_equal(rows, keys);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(spellings_read_alike),
        cmocka_unit_test(defaults_follow_other_keys),
        cmocka_unit_test(ramps_and_groups_are_kept),
        cmocka_unit_test(traps_are_errors),
        cmocka_unit_test(settings_without_effect_are_warnings),
        cmocka_unit_test(skipped_cards_make_no_ramp),
        cmocka_unit_test(a_value_that_is_not_used_passes),
        cmocka_unit_test(the_text_keeps_its_characters),
        cmocka_unit_test(what_is_no_text_or_too_large_is_refused),
        cmocka_unit_test(random_spellings_read_alike),
        cmocka_unit_test(damaged_files_are_refused_or_in_range),
        cmocka_unit_test(every_truncation_is_refused),
        cmocka_unit_test(the_manual_lists_every_key),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
