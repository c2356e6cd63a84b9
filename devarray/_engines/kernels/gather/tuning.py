"""The numbers that `gather` and `scatter` are tuned by."""


class Cpu:
    LANES = 1024
    LONGEST_ROW_BYTES = 1024  # the processor asks for the rest of a longer row by itself
    AHEAD = 16  # rows
    CACHED_BYTES = 1 << 20
    STRIPE_BITS = 10  # an ordered scatter deals the table out in stripes of this many elements
    MOST_OWNERS = 16  # each of which reads every index


class Gpu:
    CHUNK_BYTES = 16  # of elements, which are then one access
    ORDERED_UP_TO = 256  # elements, which one work-item writes sooner than a launch starts
    INDICES_PER_ROUND = 1 << 24  # bounds the memory that settling repeats takes
