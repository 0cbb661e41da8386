/* What ranks send each other about tiles. A cargo has a Record for a tile, which a warp packs and unpacks. */
#ifndef BW_GB_CARGO_CUH
#define BW_GB_CARGO_CUH

#include "device/findings.cuh"
#include "gb/boxes_cuda.cuh"
#include "gb/rounds.cuh"

struct alignas(16) Setting {
    Status status;
};

BW_INLINE size_t head_bytes(Head head, const GbDevice &gb, const Needs &needs, int sender)
{
    const size_t own_tiles = (size_t)(needs.first_tile[sender + 1] - needs.first_tile[sender]);
    if (head == HEAD_SETTING)
        return sizeof(Setting) + (gb.tile_box ? needs.words : 0) * sizeof(TileBox) +
               (mask_words(needs) + 3) / 4 * sizeof(uint4);
    return head == HEAD_FINDINGS ? sizeof(Findings) + (gb.sphere ? own_tiles * WARP * sizeof(float) : 0) : 0;
}

/* In these two, `threads` threads share a head. */
template <bool packs>
DEVICE_INLINE void carry_setting(const GbDevice &gb, const DeviceSystem &system, const Needs &needs,
                                 char *head, int thread, int threads)
{
    const auto carry = [&](auto *here, auto *in_letter, int count) {
        copy_words(packs ? in_letter : here, packs ? here : in_letter, count, thread, threads);
    };
    const int groups = gb.tile_box ? needs.words : 0;
    TileBox *const group_box = (TileBox *)(head + sizeof(Setting));
    unsigned *const mask = (unsigned *)(group_box + groups);
    carry(system.status, &((Setting *)head)->status, 1);
    carry(gb.group_box, group_box, groups);
    carry(needs.mask, mask, mask_words(needs));
    if (packs || !gb.tile_box)
        return;
    /* A search must not find a tile that has not come. */
    const unsigned *const first = mask + (mask_of(needs, NEED_RADIUS, needs.rank) - needs.mask);
    for (int tile = thread; tile < gb.tile_count; tile += threads)
        if (!has_tile(first, tile))
            gb.tile_box[tile] = box_of_point(vec(INFINITY, INFINITY, INFINITY));
}

template <bool packs>
DEVICE_INLINE void carry_findings(const GbDevice &gb, const DeviceSystem &system, const Needs &needs,
                                  int sender, char *head, int thread, int threads)
{
    const int first = needs.first_tile[sender] * WARP, end = needs.first_tile[sender + 1] * WARP;
    float *const here = gb.born + first, *const in_letter = (float *)(head + sizeof(Findings));
    if (packs)
        take_findings(system, *(Findings *)head, thread);
    else
        add_findings(system, *(Findings *)head, thread);
    if (gb.sphere)
        copy_words(packs ? in_letter : here, packs ? here : in_letter, end - first, thread, threads);
}

struct Positions {
    struct alignas(16) Record {
        float axis[3][WARP];
        TileBox box;
        unsigned radius_outer, pair_outer;
        int tile; /* since the masks come with the first of them */
    };

    DEVICE_INLINE void pack(const GbDevice &gb, const DeviceSystem &system, int atom, Record &record)
    {
        const int lane = lane_index(), tile = atom / WARP;
        const float4 position = system.local_position[atom];
        record.axis[0][lane] = position.x;
        record.axis[1][lane] = position.y;
        record.axis[2][lane] = position.z;
        if (lane > 0)
            return;
        record.tile = tile;
        if (!gb.tile_box)
            return;
        record.box = gb.tile_box[tile];
        record.radius_outer = gb.radius_slicing.outer[tile];
        record.pair_outer = gb.pair_slicing.outer[tile];
    }

    DEVICE_INLINE void unpack(const GbDevice &gb, const DeviceSystem &system, int atom, const Record &record)
    {
        const int lane = lane_index(), tile = atom / WARP;
        system.local_position[atom] =
            make_float4(record.axis[0][lane], record.axis[1][lane], record.axis[2][lane], 0);
        if (lane > 0 || !gb.tile_box)
            return;
        gb.tile_box[tile] = record.box;
        gb.radius_slicing.outer[tile] = record.radius_outer;
        gb.pair_slicing.outer[tile] = record.pair_outer;
    }
};

/* One rank's part of a per-atom sum. */
template <bool is_born_force> struct PartialSums {
    using Record = Fixed[WARP];

    DEVICE_INLINE void pack(const GbDevice &gb, const DeviceSystem &, int atom, Record &record)
    {
        record[lane_index()] = (is_born_force ? gb.born_force : gb.descreening)[atom];
    }

    DEVICE_INLINE void unpack(const GbDevice &gb, const DeviceSystem &, int atom, const Record &record)
    {
        atomicAdd(&(is_born_force ? gb.born_force : gb.descreening)[atom], record[lane_index()]);
    }
};

/* Without a kernel for the Born radii, only a tile's owner has its factors. */
struct BornForceAndFactors {
    struct Record {
        Fixed born_force[WARP];
        float factor_per_born_force[WARP];
    };

    DEVICE_INLINE void pack(const GbDevice &gb, const DeviceSystem &system, int atom, Record &record)
    {
        PartialSums<true>::pack(gb, system, atom, record.born_force);
        record.factor_per_born_force[lane_index()] = gb.factor_per_born_force[atom];
    }

    DEVICE_INLINE void unpack(const GbDevice &gb, const DeviceSystem &system, int atom, const Record &record)
    {
        gb.factor_per_born_force[atom] = record.factor_per_born_force[lane_index()];
        PartialSums<true>::unpack(gb, system, atom, record.born_force);
    }
};

/* These two are for the row kernels. */
struct BornRadii {
    using Record = float2[WARP];

    DEVICE_INLINE void pack(const GbDevice &gb, const DeviceSystem &, int atom, Record &record)
    {
        record[lane_index()] = make_float2(gb.pair_atom[atom].born, gb.pair_atom[atom].decay);
    }

    DEVICE_INLINE void unpack(const GbDevice &gb, const DeviceSystem &, int atom, const Record &record)
    {
        const PairAtom own = gb.vacuum_atom[atom];
        gb.pair_atom[atom] = PairAtom{own.charge, record[lane_index()].x, record[lane_index()].y, own.type};
    }
};

struct ChainFactors {
    using Record = float[WARP];

    DEVICE_INLINE void pack(const GbDevice &gb, const DeviceSystem &, int atom, Record &record)
    {
        record[lane_index()] = gb.chain_factor[atom];
    }

    DEVICE_INLINE void unpack(const GbDevice &gb, const DeviceSystem &, int atom, const Record &record)
    {
        gb.chain_factor[atom] = record[lane_index()];
    }
};

/* Packing clears them. */
struct Forces {
    using Record = Fixed[3][WARP];

    DEVICE_INLINE void pack(const GbDevice &, const DeviceSystem &system, int atom, Record &record)
    {
        Fixed *const force = system.force + atom;
        const Fixed value[3] = {force[0], force[system.stride], force[2 * system.stride]};
        BW_UNROLL
        for (int axis = 0; axis < 3; axis++) {
            record[axis][lane_index()] = value[axis];
            force[axis * system.stride] = 0;
        }
    }

    DEVICE_INLINE void unpack(const GbDevice &, const DeviceSystem &system, int atom, const Record &record)
    {
        const Fixed value[3] = {record[0][lane_index()], record[1][lane_index()], record[2][lane_index()]};
        BW_UNROLL
        for (int axis = 0; axis < 3; axis++)
            atomicAdd(system.force + axis * system.stride + atom, value[axis]);
    }
};

/* In the order of Cargo. */
constexpr size_t RECORD_BYTES[] = {0,
                                   sizeof(Positions::Record),
                                   sizeof(PartialSums<false>::Record),
                                   sizeof(PartialSums<true>::Record),
                                   sizeof(BornForceAndFactors::Record),
                                   sizeof(BornRadii::Record),
                                   sizeof(ChainFactors::Record),
                                   sizeof(Forces::Record)};

/* Calls use(cargo) with an object of the cargo's type. */
template <typename Use> DEVICE_INLINE void with_cargo(Cargo cargo, Use use)
{
    switch (cargo) {
    case CARGO_POSITIONS:
        return use(Positions());
    case CARGO_DESCREENING:
        return use(PartialSums<false>());
    case CARGO_BORN_FORCE:
        return use(PartialSums<true>());
    case CARGO_BORN_FORCE_AND_FACTORS:
        return use(BornForceAndFactors());
    case CARGO_BORN_RADII:
        return use(BornRadii());
    case CARGO_CHAIN_FACTORS:
        return use(ChainFactors());
    default:
        return use(Forces());
    }
}

#endif
