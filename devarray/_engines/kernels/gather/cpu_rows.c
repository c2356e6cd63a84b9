// Gathers dense rows of any dtype, in the CPU shape. Any number of groups; no barriers.
// Sizes are in bytes. A row moves in pieces of one size, the last of which runs back over the rest.

#include "prefetch.h"
#include "tasks.h"

#define LINE 64
#define ROW(n) (table + (indices[n] + (indices[n] < 0 ? length : 0)) * stride)

#define MOVE_ROWS(PIECE)                                                        \
    FOR_TASKS(n, count) {                                                       \
        typedef struct { u8 bytes[PIECE]; } piece;                              \
        GLOBAL const u8 *from = ROW(n), *soon = ROW(MIN(n + AHEAD, count - 1)); \
        GLOBAL u8* to = out + n * row_bytes;                                    \
        const i64 last = row_bytes - PIECE;                                     \
        PREFETCH(soon);                                                         \
        PREFETCH(soon + row_bytes - 1);                                         \
        *(GLOBAL piece*)to = *(GLOBAL const piece*)from;                        \
        if (PIECE == LINE)                                                      \
            for (i64 at = PIECE; at < last + PIECE; at += PIECE) {              \
                PREFETCH(soon + at);                                            \
                *(GLOBAL piece*)(to + MIN(at, last)) = *(GLOBAL const piece*)(from + MIN(at, last)); \
            }                                                                   \
        else                                                                    \
            *(GLOBAL piece*)(to + last) = *(GLOBAL const piece*)(from + last);  \
    }

// Single elements of a table that stays in the cache are not worth asking for.
#define MOVE_ELEMENTS(SIZE)                                              \
    FOR_TASKS(n, count) {                                                \
        typedef struct { u8 bytes[SIZE]; } element;                      \
        if (!is_cached) PREFETCH(ROW(MIN(n + 2 * AHEAD, count - 1)));    \
        ((GLOBAL element*)out)[n] = *(GLOBAL const element*)ROW(n);      \
    }

KERNEL void move(GLOBAL u8* out, GLOBAL const u8* table, GLOBAL const INDEX* indices, i64 count,
                 i64 length, i64 stride, i64 row_bytes, i64 is_cached) {
    if (row_bytes == 4) MOVE_ELEMENTS(4)
    else if (row_bytes == 8) MOVE_ELEMENTS(8)
    else if (row_bytes >= LINE) MOVE_ROWS(LINE)
    else if (row_bytes >= 32) MOVE_ROWS(32)
    else if (row_bytes >= 16) MOVE_ROWS(16)
    else if (row_bytes >= 8) MOVE_ROWS(8)
    else if (row_bytes >= 4) MOVE_ROWS(4)
    else MOVE_ROWS(2)
}
