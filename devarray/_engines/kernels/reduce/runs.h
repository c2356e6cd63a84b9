// A CPU is slower to compensate than to load. So in a float sum each lane adds the terms of
// `plain_run` chunks as they are, and absorbs their sum.

#include "absorb.h"

#if COMPENSATED
#define START_RUNS(lanes)       \
    int run_length = 0;         \
    LANE_ARRAY(ELEMENT, run);   \
    FOR_LANES(lanes) run[lane] = identity;
#define TAKE_TERM run[lane] = COMBINE(run[lane], RESULT);
#define END_RUN(lanes, is_last)                                \
    if (++run_length == plain_run || (is_last)) {              \
        run_length = 0;                                        \
        FOR_LANES(lanes) {                                     \
            ABSORB(total[lane], extra[lane], run[lane], 0);    \
            run[lane] = identity;                              \
        }                                                      \
    }
#else
#define START_RUNS(lanes)
#define TAKE_TERM ABSORB(total[lane], extra[lane], RESULT, RESULT_INDEX);
#define END_RUN(lanes, is_last)
#endif
