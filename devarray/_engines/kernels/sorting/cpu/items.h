// Keys together with their original positions, and the ways in which they move.

typedef struct {
    GLOBAL key_t* keys;
    GLOBAL i64* positions;  // null if nobody asks for the order
} Items;

INLINED Items items_from(Items items, i64 start) {
    return (Items){items.keys + start, items.positions ? items.positions + start : 0};
}

OUTLINED void copy_keys(GLOBAL key_t* restrict to, GLOBAL const key_t* restrict from, i64 n) {
    for (i64 i = 0; i < n; i++) to[i] = from[i];
}

OUTLINED void copy_items(Items to, Items from, i64 n) {
    if (to.keys == from.keys) return;
    copy_keys(to.keys, from.keys, n);
    if (to.positions)
        for (i64 i = 0; i < n; i++) to.positions[i] = from.positions[i];
}

// Callers find all the `places` first. Were that done in this loop, each read of a cursor would
// wait to learn where the last key went.
OUTLINED void place_keys(GLOBAL key_t* to, const i64* places, GLOBAL const key_t* from, i64 n) {
    BY_FOURS for (i64 i = 0; i < n; i++) {
        GLOBAL key_t* place = to + places[i];
        *place = from[i];
        PREFETCH_NEXT_LINE(place);
    }
}

INLINED void place_position(GLOBAL i64* place, i64 position) {
    *place = position;
    PREFETCH_NEXT_LINE(place);
}

INLINED void place_counting_from(GLOBAL i64* to, const i64* places, i64 first, i64 n) {
    BY_FOURS for (i64 i = 0; i < n; i++) place_position(to + places[i], first + i);
}

OUTLINED void insertion_sort(Items items, i64 n, i64 ordering) {
    for (i64 next = 1; next < n; next++) {
        key_t key = items.keys[next], rank = key_rank(key, ordering);
        i64 position = items.positions ? items.positions[next] : 0, hole = next;
        for (; hole && key_rank(items.keys[hole - 1], ordering) > rank; hole--) {
            items.keys[hole] = items.keys[hole - 1];
            if (items.positions) items.positions[hole] = items.positions[hole - 1];
        }
        items.keys[hole] = key;
        if (items.positions) items.positions[hole] = position;
    }
}
