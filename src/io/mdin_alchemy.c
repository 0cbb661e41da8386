/* mdin's keys of alchemical free energies: the list mbar_lambda, and the rules that tie the keys together. */
#include "io/mdin_alchemy.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#include "io/mdin_rules.h"

#define SMOOTHSTEP_SCALPHA 0.2
#define SMOOTHSTEP_SCBETA 50.0 /* A^2 */

void mdin_take_lambdas(Mdin *mdin, const NamelistItem *item, const char *file, Problems *problems)
{
    const char *open = memchr(item->name.text, '(', item->name.size);
    long long place = 1;
    if (open && !span_to_long((Span){open + 1, strcspn(open + 1, ":)")}, &place))
        place = 0;
    mdin->lambda_line = item->line;
    if (item->has_gap)
        problems_error(problems, file, item->line,
                       "mbar_lambda has an empty value. Give it, or remove its comma.");
    if (place < 1 || place > MAX_LAMBDA_STATES + 1 - item->value_count) {
        problems_error(problems, file, item->line, "%.*s must fill places from 1 to %d",
                       span_shown(item->name), item->name.text, MAX_LAMBDA_STATES);
        return;
    }
    for (; mdin->lambda_count < place - 1 + item->value_count; mdin->lambda_count++)
        mdin->lambda[mdin->lambda_count] = -1;
    Span rest = item->values, value = {NULL, 0};
    for (int k = 0; k < item->value_count && namelist_next_value(&rest, &value); k++) {
        double *lambda = &mdin->lambda[place - 1 + k];
        if (namelist_real(value, lambda) && *lambda >= 0 && *lambda <= 1)
            continue;
        problems_error(problems, file, item->line,
                       "mbar_lambda has the value %.*s; each must be a number from 0 to 1", span_shown(value),
                       value.text);
        *lambda = NAN;
    }
}

static void spread_states(Mdin *mdin, long long count, double first, double spacing)
{
    mdin->lambda_count = (int)count;
    for (int k = 0; k < count; k++)
        mdin->lambda[k] = fmin(first + k * spacing, 1);
}

static void take_range(const Rules *rules)
{
    Mdin *mdin = rules->mdin;
    const double gaps = floor((mdin->bar_l_max - mdin->bar_l_min) / mdin->bar_l_incr + 1e-6);
    if (!GIVEN(bar_l_min) || !GIVEN(bar_l_max) || !GIVEN(bar_l_incr))
        REFUSE(ifmbar, "ifmbar=1 needs its states: mbar_states with or without mbar_lambda, or all of "
                       "bar_l_min, bar_l_max and bar_l_incr");
    else if (!(gaps >= 0 && gaps < MAX_LAMBDA_STATES))
        REFUSE(bar_l_incr, "bar_l_min=%g, bar_l_max=%g and bar_l_incr=%g must give 1 to %d states",
               mdin->bar_l_min, mdin->bar_l_max, mdin->bar_l_incr, MAX_LAMBDA_STATES);
    else
        spread_states(mdin, (long long)gaps + 1, mdin->bar_l_min, mdin->bar_l_incr);
}

/* mdout names a state by four decimals. */
static int print_alike(double a, double b)
{
    char text[2][16] = {"", ""};
    (void)snprintf(text[0], sizeof text[0], "%.4f", a);
    (void)snprintf(text[1], sizeof text[1], "%.4f", b);
    return strcmp(text[0], text[1]) == 0;
}

static void check_states(const Rules *rules)
{
    const Mdin *mdin = rules->mdin;
    int has_own = 0;
    for (int k = 0; k < mdin->lambda_count; k++) {
        if (isnan(mdin->lambda[k])) /* refused as it was read */
            return;
        if (mdin->lambda[k] < 0) {
            problems_error(rules->problems, rules->file, mdin->lambda_line, "mbar_lambda(%d) has no value",
                           k + 1);
            return;
        }
        for (int earlier = 0; earlier < k; earlier++)
            if (print_alike(mdin->lambda[earlier], mdin->lambda[k])) {
                REFUSE(ifmbar, "MBAR's states %d and %d are both %.4f; they must differ in four decimals",
                       earlier + 1, k + 1, mdin->lambda[k]);
                return;
            }
        has_own |= print_alike(mdin->lambda[k], mdin->clambda);
    }
    if (mdin->lambda_count > 0 && !has_own)
        WARN(clambda, "clambda=%g is not among MBAR's states, so MBAR cannot use this run's samples",
             mdin->clambda);
}

static void resolve_states(const Rules *rules)
{
    Mdin *mdin = rules->mdin;
    if (mdin->lambda_line && GIVEN(mbar_states) && mdin->mbar_states != mdin->lambda_count)
        REFUSE(mbar_states, "mbar_states=%lld, but mbar_lambda has %d values", mdin->mbar_states,
               mdin->lambda_count);
    else if (!mdin->lambda_line && mdin->mbar_states == 1)
        REFUSE(mbar_states, "mbar_states=1 needs mbar_lambda");
    else if (!mdin->lambda_line && mdin->mbar_states > 1)
        spread_states(mdin, mdin->mbar_states, 0, 1 / (double)(mdin->mbar_states - 1));
    else if (!mdin->lambda_line)
        take_range(rules);
    else if (mdin->lambda_count == 0)
        REFUSE(ifmbar, "ifmbar=1, but mbar_lambda has no values");
    check_states(rules);
    if (mdin->ntpr == 0)
        WARN(ntpr, "MBAR's energies are printed with each record, and ntpr=0 prints none");
    else if (mdin->bar_intervall > 0 && mdin->bar_intervall != mdin->ntpr)
        WARN(bar_intervall,
             "bar_intervall has no effect, as in pmemd.cuda: MBAR's energies come every ntpr=%lld steps",
             mdin->ntpr);
    mdin->bar_intervall = mdin->ntpr;
    mdin->mbar_states = mdin->lambda_count;
}

static void resolve_schedule(const Rules *rules)
{
    Mdin *mdin = rules->mdin;
    if (GIVEN(gti_ele_sc) && mdin->gti_ele_sc != mdin->gti_lam_sch)
        REFUSE(gti_ele_sc, "gti_ele_sc=%lld is not supported with gti_lam_sch=%lld; the two must agree",
               mdin->gti_ele_sc, mdin->gti_lam_sch);
    if (GIVEN(gti_vdw_sc) && mdin->gti_vdw_sc != mdin->gti_lam_sch)
        REFUSE(gti_vdw_sc, "gti_vdw_sc=%lld is not supported with gti_lam_sch=%lld; the two must agree",
               mdin->gti_vdw_sc, mdin->gti_lam_sch);
    mdin->gti_ele_sc = mdin->gti_vdw_sc = mdin->gti_lam_sch;
    if (mdin->gti_lam_sch && !GIVEN(scalpha))
        mdin->scalpha = SMOOTHSTEP_SCALPHA;
    if (mdin->gti_lam_sch && !GIVEN(scbeta))
        mdin->scbeta = SMOOTHSTEP_SCBETA;
}

static void check_plain_run(const Rules *rules)
{
    const Mdin *mdin = rules->mdin;
    if (mdin->ifsc)
        REFUSE(ifsc, "ifsc=1 is for thermodynamic integration; set icfe=1, or ifsc=0");
    if (mdin->ifmbar)
        REFUSE(ifmbar, "ifmbar=1 is for thermodynamic integration; set icfe=1, or ifmbar=0");
    if (mdin->crgmask)
        REFUSE(crgmask, "crgmask is for thermodynamic integration; set icfe=1, or remove it");
}

void mdin_check_alchemy(const Rules *rules)
{
    Mdin *mdin = rules->mdin;
    if (!mdin->icfe) {
        check_plain_run(rules);
        mdin->logdvdl = mdin->ifmbar = 0;
        return;
    }
    if (!mdin->timask1 && !mdin->timask2)
        REFUSE(icfe, "icfe=1 needs timask1 or timask2: both end states are in one prmtop. sander's form with "
                     "two topologies is not supported.");
    if (!mdin->ifsc && (mdin->scmask1 || mdin->scmask2))
        WARN(ifsc, "scmask1 and scmask2 have no effect, since ifsc=0");
    if (mdin->idecomp)
        REFUSE(idecomp, "idecomp does not go with icfe=1");
    if (mdin->imin && mdin->logdvdl)
        WARN(logdvdl, "logdvdl has no effect in a minimisation");
    mdin->logdvdl &= !mdin->imin;
    resolve_schedule(rules);
    if (mdin->ifmbar)
        resolve_states(rules);
}
