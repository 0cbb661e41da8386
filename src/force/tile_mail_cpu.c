#include "force/tile_mail_cpu.h"

#include <stdlib.h>
#include <string.h>

/* The most that passes between two ranks, for each atom. An atom has one owner, so its Born radius, Born
 * force and chain factor pass once each. */
enum {
    WORDS_BETWEEN_PASSES = 3,
    WORDS_WITH_RANK_0 = 6 /* position and force */
};

_Static_assert(sizeof(Fixed) == sizeof(double), "a word holds either");

bw_status tile_mail_init(TileMail *mail, Team *team, const GbCpu *gb, Error *error)
{
    *mail = (TileMail){.team = team, .gb = gb};
    for (int peer = 0; peer < team->size; peer++) {
        const size_t width = WORDS_BETWEEN_PASSES + (peer == 0 || team->rank == 0 ? WORDS_WITH_RANK_0 : 0);
        mail->bag[peer] =
            allocate(peer == team->rank ? 0 : (size_t)gb->topology->atom_count, width * sizeof(Fixed), error);
        if (!mail->bag[peer])
            return BW_ERROR_MEMORY;
    }
    return BW_OK;
}

void tile_mail_free(TileMail *mail)
{
    for (int peer = 0; peer < MAX_RANKS; peer++)
        free(mail->bag[peer]);
    *mail = (TileMail){0};
}

void tile_mail_begin(TileMail *mail)
{
    for (int peer = 0; peer < mail->team->size; peer++) {
        if (mail->gb->settings->poison_buffers)
            memset(mail->bag[peer], 0xff, mail->used[peer] * sizeof(Fixed));
        mail->used[peer] = 0;
    }
}

/* None, for a tile that is not chosen. */
static size_t words_of(const TileMail *mail, Choice choice, Cargo cargo, int tile)
{
    return choice.need[tile] & choice.bit ? (size_t)cargo.width * (tile_end(mail->gb, tile) - tile * CPU_TILE)
                                          : 0;
}

static Fixed *values_of(Cargo cargo, int tile)
{
    return (Fixed *)cargo.values + (size_t)cargo.width * CPU_TILE * tile;
}

void tile_mail_send(TileMail *mail, int peer, Choice choice, Cargo cargo)
{
    Fixed *words = mail->bag[peer] + mail->used[peer];
    size_t count = 0;
    for (int tile = choice.tiles.first; tile < choice.tiles.end; tile++) {
        const size_t more = words_of(mail, choice, cargo, tile);
        memcpy(words + count, values_of(cargo, tile), more * sizeof *words);
        count += more;
    }
    mail->used[peer] += count;
    team_send(mail->team, peer, words, count * sizeof *words);
}

void tile_mail_expect(TileMail *mail, int peer, Choice choice, Delivery *delivery)
{
    Fixed *words = mail->bag[peer] + mail->used[peer];
    size_t count = 0;
    for (int tile = choice.tiles.first; tile < choice.tiles.end; tile++)
        count += words_of(mail, choice, delivery->cargo, tile);
    mail->used[peer] += count;
    delivery->part[delivery->count++] =
        (Expected){choice, words, team_receive(mail->team, peer, words, count * sizeof *words)};
}

static void unpack(const TileMail *mail, const Expected *part, Cargo cargo)
{
    const Fixed *words = part->words;
    for (int tile = part->choice.tiles.first; tile < part->choice.tiles.end; tile++) {
        const size_t count = words_of(mail, part->choice, cargo, tile);
        Fixed *values = values_of(cargo, tile);
        if (cargo.is_sum)
            for (size_t word = 0; word < count; word++)
                values[word] += words[word];
        else
            memcpy(values, words, count * sizeof *words);
        words += count;
    }
}

void tile_mail_accept(TileMail *mail, const Delivery *delivery)
{
    for (const Expected *part = delivery->part; part < delivery->part + delivery->count; part++) {
        team_wait_for(mail->team, part->batch);
        unpack(mail, part, delivery->cargo);
    }
}
