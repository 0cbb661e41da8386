#include "cli/multi/remd_links.h"

/* Link k joins process k to the next. */
static int turn_of(int link, int processes)
{
    return link == processes - 1 ? LINK_TURNS - 1 : link % 2;
}

bw_status links_create(Links *links, Comm *peers, Error *error)
{
    const int processes = comm_size(peers), right = comm_rank(peers);
    const int left = (right + processes - 1) % processes;
    for (int turn = 0; processes > 1 && turn < LINK_TURNS; turn++) {
        const int is_left = turn_of(left, processes) == turn, is_right = turn_of(right, processes) == turn;
        Comm *part = NULL;
        TRY(comm_split(peers, is_left ? left : is_right ? right : processes, &part, error));
        links->side[turn] = is_left ? SIDE_LEFT : SIDE_RIGHT;
        if (is_left || is_right)
            links->pair[turn] = part;
        else
            comm_destroy(part);
    }
    return BW_OK;
}

void links_free(Links *links)
{
    for (int turn = 0; turn < LINK_TURNS; turn++)
        comm_destroy(links->pair[turn]);
}

bw_status links_trade(Links *links, const Trade trade[SIDES], size_t bytes, Error *error)
{
    for (int turn = 0; turn < LINK_TURNS; turn++) {
        Comm *pair = links->pair[turn];
        const Trade *ours = &trade[links->side[turn]];
        for (int root = 0; pair && ours->out && root < 2; root++)
            TRY(comm_broadcast(pair, root == comm_rank(pair) ? ours->out : ours->in, bytes, root, error));
    }
    return BW_OK;
}
