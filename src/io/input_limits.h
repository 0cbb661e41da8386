/* The sizes past which input is refused. docs/files.md and docs/masks.md state them. */
#ifndef BW_IO_INPUT_LIMITS_H
#define BW_IO_INPUT_LIMITS_H

enum {
    MAX_FILE_ATOMS = 100000000,
    MAX_FILE_TERMS = 400000000, /* of each kind, so that a prmtop's five numbers a term fit an int */
    MAX_FILE_LJ_TYPES = 10000,
    MAX_FILE_CMAP_GRIDS = 1000,
    MAX_FILE_CMAP_RESOLUTION = 360,
    MAX_FILE_PERIODICITY = 100,
    MAX_PRMTOP_SECTIONS = 2000,
    MAX_STREAM_BYTES = 1 << 30, /* of input from a pipe or from xz, which must be held in memory */
    MAX_MASK_LENGTH = 65536,
    MAX_MASK_NESTING = 32
};

#endif
