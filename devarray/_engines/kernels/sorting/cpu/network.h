// A bitonic network that sorts 32-bit words, eight comparisons at a time and without a branch.
//
// The words form a matrix of eight columns, one vector a row, and are sorted column after column.
// Nearly every stage then compares whole rows; only six compare lanes. Each pass over the matrix
// holds eight rows in registers for up to three stages. A last pass transposes the result.

#define LANES 8
#define SMALLEST_NETWORK (LANES * LANES)

typedef uint8 row_t;

INLINED void order_rows(row_t* rows, int a, int b) {
    row_t low = MIN(rows[a], rows[b]);
    rows[b] = MAX(rows[a], rows[b]);
    rows[a] = low;
}

INLINED void order_rows_apart(row_t* rows, int count, int distance) {
    UNROLLED for (int i = 0; i < 8; i++)
        if (i < count && !(i & distance)) order_rows(rows, i, i + distance);
}

INLINED void order_mirrored_rows(row_t* rows, int count, int span) {
    UNROLLED for (int i = 0; i < 8; i++)
        if (i < count && !(i & span / 2)) order_rows(rows, i, i ^ (span - 1));
}

// Sorts the columns of each block of eight rows.
INLINED void sort_blocks(GLOBAL row_t* matrix, i64 height) {
    for (GLOBAL row_t* block = matrix; block < matrix + height; block += 8) {
        row_t rows[8];
        UNROLLED for (int i = 0; i < 8; i++) rows[i] = block[i];
        order_rows_apart(rows, 8, 1);
        order_mirrored_rows(rows, 8, 4);
        order_rows_apart(rows, 8, 1);
        order_mirrored_rows(rows, 8, 8);
        order_rows_apart(rows, 8, 2);
        order_rows_apart(rows, 8, 1);
        UNROLLED for (int i = 0; i < 8; i++) block[i] = rows[i];
    }
}

// Runs the stages of a merge that stay among `count` rows, `step` apart. The first stage of a merge
// pairs each row with its `mirror` image. Callers give constants, so that addresses cost nothing.
INLINED void merge_pass(GLOBAL row_t* matrix, i64 height, int count, int step, bool mirror) {
    for (GLOBAL row_t* run = matrix; run < matrix + height; run += count * step) {
        PLAIN for (i64 offset = 0; offset < step; offset++) {
            GLOBAL row_t *lower = run + offset, *upper = mirror ? run + step - 1 - offset : lower;
            row_t rows[8];
            UNROLLED for (int i = 0; i < 8; i++)
                if (i < count) rows[i] = (i < count / 2 ? lower : upper)[i * step];
            if (mirror)
                order_mirrored_rows(rows, count, count);
            else
                order_rows_apart(rows, count, count / 2);
            if (count > 4) order_rows_apart(rows, count, 2);
            if (count > 2) order_rows_apart(rows, count, 1);
            UNROLLED for (int i = 0; i < 8; i++)
                if (i < count) (i < count / 2 ? lower : upper)[i * step] = rows[i];
        }
    }
}

// Sorts every run of `span` rows, whose columns have sorted halves (`mirror`) or are bitonic.
INLINED void merge_rows(GLOBAL row_t* matrix, i64 height, i64 span, bool mirror) {
    if (span == 16) merge_pass(matrix, height, 2, 8, mirror);
    if (span == 32) merge_pass(matrix, height, 4, 8, mirror);
    if (span == 64) merge_pass(matrix, height, 8, 8, mirror);
    if (span == 128) merge_pass(matrix, height, 2, 64, mirror);
    if (span == 256) merge_pass(matrix, height, 4, 64, mirror);
    if (span > 64) merge_pass(matrix, height, 8, 8, false);
    merge_pass(matrix, height, 8, 1, false);
}

STATIC_ASSERT(LONGEST_LEAF <= 256 * LANES);

// Exchanges each lane with the one whose number differs in the bits of `flips`.
INLINED row_t swap_lanes(row_t row, int flips) {
    if (flips == 1) return row.s10325476;
    if (flips == 2) return row.s23016745;
    return flips == 3 ? row.s32107654 : row.s76543210;
}

// Takes the lanes whose number has `bit` set from `set`, and the others from `clear`.
INLINED row_t blend_lanes(row_t clear, row_t set, int bit) {
    return ((int8)(0, 1, 2, 3, 4, 5, 6, 7) & bit) != 0 ? set : clear;
}

INLINED row_t order_lanes_apart(row_t row, int distance) {
    row_t other = swap_lanes(row, distance);
    return blend_lanes(MIN(row, other), MAX(row, other), distance);
}

// Sorts every bitonic run of `span` lanes.
INLINED row_t finish_lane_merge(row_t row, int span) {
    if (span > 2) row = order_lanes_apart(row, 2);
    return span > 1 ? order_lanes_apart(row, 1) : row;
}

// The stages that compare lanes, of merging sorted runs of columns into runs of `span`.
INLINED void merge_lanes(GLOBAL row_t* matrix, i64 height, int span) {
    for (GLOBAL row_t *top = matrix, *bottom = matrix + height - 1; top < bottom; top++, bottom--) {
        row_t mirrored = swap_lanes(*bottom, span - 1);
        row_t low = MIN(*top, mirrored), high = MAX(*top, mirrored);
        row_t a = blend_lanes(low, high, span / 2);
        row_t b = swap_lanes(blend_lanes(high, low, span / 2), span - 1);
        *top = finish_lane_merge(a, span / 2);
        *bottom = finish_lane_merge(b, span / 2);
    }
}

INLINED void transpose(GLOBAL row_t* columns, GLOBAL const row_t* matrix, i64 height) {
    for (i64 block = 0; block < height / 8; block++) {
        row_t rows[8], next[8];
        UNROLLED for (int i = 0; i < 8; i++) rows[i] = matrix[block * 8 + i];
        UNROLLED for (int round = 0; round < 3; round++) {
            UNROLLED for (int i = 0; i < 4; i++) {
                next[i] = (row_t)(rows[2 * i].even, rows[2 * i + 1].even);
                next[i + 4] = (row_t)(rows[2 * i].odd, rows[2 * i + 1].odd);
            }
            UNROLLED for (int i = 0; i < 8; i++) rows[i] = next[i];
        }
        UNROLLED for (int i = 0; i < 8; i++) columns[i * (height / 8) + block] = rows[i];
    }
}

// Sorts `n` words into `sorted`, and overwrites `words`. Both are aligned as rows are, and have
// room for `n` rounded up to a power of two that is at least SMALLEST_NETWORK.
OUTLINED void sort_words(GLOBAL u32* sorted, GLOBAL u32* words, i64 n) {
    i64 height = SMALLEST_NETWORK / LANES;
    while (height * LANES < n) height *= 2;
    for (i64 i = n; i < height * LANES; i++) words[i] = UINT_MAX;

    GLOBAL row_t* matrix = (GLOBAL row_t*)words;
    sort_blocks(matrix, height);
    for (i64 span = 16; span <= height; span *= 2) merge_rows(matrix, height, span, true);
    PLAIN for (int span = 2; span <= LANES; span *= 2) {  // a loop, to compile `merge_rows` once
        if (span == 2) merge_lanes(matrix, height, 2);
        if (span == 4) merge_lanes(matrix, height, 4);
        if (span == 8) merge_lanes(matrix, height, 8);
        merge_rows(matrix, height, height, false);
    }
    transpose((GLOBAL row_t*)sorted, matrix, height);
}
