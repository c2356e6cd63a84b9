// Buckets of about equal size for any distribution of keys, drawn from a sorted sample of ranks.
//
// A grid cuts the ranks into *cells*, and a table gives the first bucket that meets each. Limits go
// at the ends of cells where that keeps the balance, so for smooth data the table is the answer;
// limits inside a cell are searched. A frequent rank gets a bucket to itself.

#define CELLS (1 << CELL_BITS)
#define SEARCHES 4  // in flight together, to hide the latency of each

// Equal cells of 2^shift ranks from `origin` up or, for heavy tails, cells that widen in proportion
// to their distance from it.
typedef struct {
    key_t origin;
    int shift;
    int logarithmic;
} Grid;

typedef struct {
    key_t limits[2 * MOST_BUCKETS];  // the highest rank of each bucket, then room to search past
    Grid grid;
    int most_inside;  // the most limits that any cell has, other than at its end
    u8 first_in_cell[CELLS];
} Buckets;

INLINED u32 cell_of(key_t rank, Grid grid) {
    if (!grid.logarithmic) {
        key_t cell = (key_t)(MAX(rank, grid.origin) - grid.origin) >> grid.shift;
        return MIN(cell, CELLS - 1);
    }
    // The top bits of a float are a logarithm: five of exponent, and the rest of fraction.
    key_t distance = MAX(rank, grid.origin) - MIN(rank, grid.origin);
    u32 logarithm = as_uint((f32)((int)MIN(distance, 1 << 30) + 1)) - as_uint(1.0f);
    u32 cells_away = logarithm >> (28 - (CELL_BITS - 1));
    return rank < grid.origin ? CELLS / 2 - cells_away : CELLS / 2 + cells_away;
}

INLINED key_t end_of_cell(key_t rank, Grid grid) {
    u32 cell = cell_of(rank, grid);
    PLAIN for (key_t step = KEY_SIGN; step; step /= 2)
        if (step <= LAST_RANK - rank && cell_of(rank + step, grid) == cell) rank += step;
    return rank;
}

// Whether all the keys that belong in `bucket` tie.
INLINED bool holds_one_rank(GLOBAL const Buckets* buckets, i64 bucket) {
    return buckets->limits[bucket] == (bucket ? (key_t)(buckets->limits[bucket - 1] + 1) : 0);
}

// Draws a limit from the middle of every OVERSAMPLING ranks, which must give under MOST_BUCKETS,
// and a second one below each frequent rank while there are buckets to spare.
INLINED void draw_limits(GLOBAL key_t* limits, GLOBAL const key_t* sample, i64 size, Grid grid) {
    i64 used = 0;
    for (i64 at = OVERSAMPLING / 2; at < size; at += OVERSAMPLING) {
        key_t rank = sample[at];
        i64 draws_left = (size - at) / OVERSAMPLING;
        if (draws_left && rank == sample[at + OVERSAMPLING]) continue;
        if (used && rank <= limits[used - 1]) continue;

        u32 cell = cell_of(rank, grid);
        bool frequent = rank == sample[at - FREQUENT] || rank == sample[at + FREQUENT];
        bool crowded = cell == cell_of(sample[MAX(at - CROWDED, 0)], grid) ||
                       cell == cell_of(sample[MIN(at + CROWDED, size - 1)], grid);
        bool alone = rank == (used ? limits[used - 1] + 1 : 0);
        if (frequent && !alone && used + 2 + draws_left < MOST_BUCKETS) limits[used++] = rank - 1;
        limits[used++] = frequent || crowded ? rank : end_of_cell(rank, grid);
    }
    while (used < 2 * MOST_BUCKETS) limits[used++] = LAST_RANK;
}

OUTLINED void draw_on_grid(GLOBAL Buckets* buckets, GLOBAL const key_t* sample, i64 size,
                           Grid grid) {
    draw_limits(buckets->limits, sample, size, grid);
    buckets->grid = grid;
    buckets->most_inside = 0;
    for (i64 bucket = 0, cell = 0, inside = 0;; bucket++) {
        key_t limit = buckets->limits[bucket];
        i64 last = cell_of(limit, grid);
        if (cell <= last) inside = 0;
        for (; cell <= last; cell++) buckets->first_in_cell[cell] = bucket;
        if (limit == LAST_RANK) return;
        inside += cell_of(limit + 1, grid) == last;
        buckets->most_inside = MAX(buckets->most_inside, inside);
    }
}

INLINED void draw_buckets(GLOBAL Buckets* buckets, GLOBAL const key_t* sample, i64 size) {
    key_t origin = sample[0] - (sample[0] > 0);  // the first cell also takes all lower ranks
    Grid equal = {origin, MAX(bit_length(sample[size - 1] - origin) - CELL_BITS, 0), false};
    draw_on_grid(buckets, sample, size, equal);
    int most_inside = buckets->most_inside;
    if (most_inside <= 2) return;
    draw_on_grid(buckets, sample, size, (Grid){sample[size / 2], 0, true});
    if (buckets->most_inside >= most_inside) draw_on_grid(buckets, sample, size, equal);
}

// Writes the buckets of at most BLOCK keys, without a branch that depends on them. `volatile` keeps
// the compiler from turning the look-ups into vector code, which is twice as slow.
OUTLINED void label_keys(GLOBAL volatile u8* labels, GLOBAL const key_t* keys, i64 n,
                         GLOBAL const Buckets* buckets, i64 ordering) {
    key_t ranks[BLOCK];
    u32 cells[BLOCK];
    Grid grid = buckets->grid;
    for (i64 i = 0; i < n; i++) ranks[i] = key_rank(keys[i], ordering);
    for (i64 i = 0; i < n; i++) cells[i] = cell_of(ranks[i], grid);

    GLOBAL const key_t* limits = buckets->limits;
    if (!buckets->most_inside) {
        BY_FOURS for (i64 i = 0; i < n; i++) labels[i] = buckets->first_in_cell[cells[i]];
        return;
    }
    if (buckets->most_inside <= 2) {
        BY_FOURS for (i64 i = 0; i < n; i++) {
            u64 first = buckets->first_in_cell[cells[i]];
            labels[i] = first + (limits[first] < ranks[i]) + (limits[first + 1] < ranks[i]);
        }
        return;
    }
    i64 depth = bit_length(buckets->most_inside), i = 0;
    for (; i + SEARCHES <= n; i += SEARCHES) {
        u64 found[SEARCHES];
        UNROLLED for (int k = 0; k < SEARCHES; k++) found[k] = buckets->first_in_cell[cells[i + k]];
        for (i64 level = depth - 1; level >= 0; level--) {
            GLOBAL const key_t* probes = limits + (1L << level) - 1;
            UNROLLED for (int k = 0; k < SEARCHES; k++)
                found[k] += (u64)(probes[found[k]] < ranks[i + k]) << level;
        }
        UNROLLED for (int k = 0; k < SEARCHES; k++) labels[i + k] = found[k];
    }
    for (; i < n; i++)
        for (labels[i] = 0; limits[labels[i]] < ranks[i];) labels[i]++;
}
