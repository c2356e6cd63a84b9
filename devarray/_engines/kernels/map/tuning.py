"""The numbers that `map` is tuned by."""


class Cpu:
    CHAINS_SPECIALIZED_FROM = 1 << 14  # elements
    WIDEST_FROM_STEPS = 3  # for each array that is loaded: see widest.h
    EXP_STEPS = 20  # what it counts for there
    FETCHED_FROM_BYTES = 4 << 20  # in an array, from which each chunk fetches the next


class Gpu:
    TILE_CHUNKS = 8  # across a tile of a transposed operand: with four lanes each, 32 elements
    SHORTEST_TILED_SIDE = 16  # a narrower array would leave most of a tile idle
