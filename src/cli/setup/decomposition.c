/* idecomp: which residues are the receptor and the ligand, and which are listed. */
#include <limits.h>
#include <string.h>

#include "cli/setup/setup.h"
#include "io/group_input.h"

bw_status decomposition_read(const Job *job, Setup *setup, Error *error)
{
    const Mdin *mdin = &setup->mdin;
    if (setup->system)
        TRY(bw_system_get_int(setup->system, BW_SYSTEM_RESIDUES, &setup->residue_count, error));
    setup->role = allocate((size_t)setup->residue_count, sizeof *setup->role, error);
    if (!setup->role)
        return BW_ERROR_MEMORY;
    const char *text = mdin->group_text ? mdin->group_text : "";
    bw_status status = group_read_roles((GroupText){text, strlen(text), mdin->group_line, 1},
                                        setup->residue_count, setup->role, error);
    long long listed = 0;
    for (int r = 0; r < setup->residue_count; r++)
        listed += (setup->role[r] & BW_ROLE_LISTED) != 0;
    const long long rows = mdin->idecomp > 2 ? listed * listed : listed;
    if (status == BW_OK && rows > INT_MAX)
        status =
            FAIL(error, BW_ERROR_INPUT, "idecomp=%lld would list %lld pairs. Name fewer residues with RES.",
                 mdin->idecomp, rows);
    if (status == BW_OK)
        setup->decomposition_rows = (int)rows;
    else
        error_prefix(error, "%s", job->path[FILE_MDIN]);
    return status;
}
