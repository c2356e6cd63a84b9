// A CPU's own fetching stops at each page, and cannot follow a column. So in a pass over more than
// its cache holds, each chunk fetches the one that comes some kilobytes later.

#include "prefetch.h"

#define FETCHED_FROM (1 << 20)  // elements
#define FETCH_STREAM(first, layout)                                                     \
    if (count * sizeof(*first) >= 256) {                                                \
        const i64 later = (layout)[1] * (1 + 4096 / (int)(walk[0] * sizeof(*first)));   \
        _Pragma("unroll 1") for (int lane = 0; lane < count; lane += 64 / sizeof(*first)) \
            PREFETCH(first + later + lane);                                             \
    }
