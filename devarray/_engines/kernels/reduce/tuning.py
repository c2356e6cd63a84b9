"""The numbers that `reduce` is tuned by. Changing one may change the order of float sums."""


class Cpu:
    FEWEST_ROW_LANES, MOST_ROW_LANES = 32, 256  # along a row, each costs a step of the final fold
    LONG_AXIS = 64  # a shorter row is not worth a fold of its own
    SPAN_BYTES = 16 << 10  # strided lanes revisit their memory, so it must stay in the cache
    CHUNKS_PER_TASK = 8
    PLAIN_RUN = 8  # chunks, whose terms a float sum adds up between compensations
    FOLDED_FROM = 1 << 13  # elements, from which a sum along short rows is worth its own program
    FOLDED_LANES = 1024  # in a chunk of short rows


class Gpu:
    """Lengths count chunks."""

    CHUNKS_PER_MEMBER = 2  # the fewest that a member of a team takes
    CHUNKS_PER_TASK = 8  # the fewest that are worth a partial result
    CHUNKS_IN_ONE_PASS = 32  # a task takes up to this many sooner than another launch starts
    LONGEST_TASK = 1 << 12  # broadcast operands can have far more terms than memory
    COALESCED_TEAM = 32  # however many rows there are, so many read a long one together
