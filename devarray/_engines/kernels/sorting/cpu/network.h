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

INLINED void order_rows_apart(row_t* rows, int distance) {
    UNROLLED for (int i = 0; i < 8; i++) if (!(i & distance)) order_rows(rows, i, i + distance);
}

INLINED void order_mirrored_rows(row_t* rows, int span) {
    UNROLLED for (int i = 0; i < 8; i++) if (!(i & span / 2)) order_rows(rows, i, i ^ (span - 1));
}

// Sorts the columns of each block of eight rows.
INLINED void sort_blocks(GLOBAL row_t* matrix, i64 height) {
    for (GLOBAL row_t* block = matrix; block < matrix + height; block += 8) {
        row_t rows[8];
        UNROLLED for (int i = 0; i < 8; i++) rows[i] = block[i];
        order_rows_apart(rows, 1);
        order_mirrored_rows(rows, 4);
        order_rows_apart(rows, 1);
        order_mirrored_rows(rows, 8);
        order_rows_apart(rows, 2);
        order_rows_apart(rows, 1);
        UNROLLED for (int i = 0; i < 8; i++) block[i] = rows[i];
    }
}

// The last `stages` of the three that order rows 4, 2 and 1 steps apart.
INLINED void halve(GLOBAL row_t* matrix, i64 height, i64 step, int stages) {
    for (i64 row = 0; row < height; row = (row + 7 * step + 1) & ~(7 * step)) {
        GLOBAL row_t* first = matrix + row;
        row_t rows[8];
        UNROLLED for (int i = 0; i < 8; i++) rows[i] = first[i * step];
        if (stages > 2) order_rows_apart(rows, 4);
        if (stages > 1) order_rows_apart(rows, 2);
        order_rows_apart(rows, 1);
        UNROLLED for (int i = 0; i < 8; i++) first[i * step] = rows[i];
    }
}

// Sorts every bitonic run of `span` rows.
OUTLINED void finish_merge(GLOBAL row_t* matrix, i64 height, i64 span) {
    for (; span >= 8; span /= 8) halve(matrix, height, span / 8, 3);
    if (span == 4) halve(matrix, height, 1, 2);
    if (span == 2) halve(matrix, height, 1, 1);
}

// The first three stages of merging sorted runs of rows in pairs, into runs of `span`.
INLINED void start_row_merge(GLOBAL row_t* matrix, i64 height, i64 span) {
    i64 step = span / 8;
    for (i64 row = 0; row < height; row = (row + 7 * step + 1) & ~(7 * step)) {
        GLOBAL row_t* lower = matrix + row;
        GLOBAL row_t* upper = matrix + (row ^ (step - 1));
        row_t rows[8];
        UNROLLED for (int i = 0; i < 8; i++) rows[i] = (i < 4 ? lower : upper)[i * step];
        order_mirrored_rows(rows, 8);
        order_rows_apart(rows, 2);
        order_rows_apart(rows, 1);
        UNROLLED for (int i = 0; i < 8; i++) (i < 4 ? lower : upper)[i * step] = rows[i];
    }
}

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

// Merges sorted runs of columns in pairs, into runs of `span`.
INLINED void merge_columns(GLOBAL row_t* matrix, i64 height, int span) {
    for (GLOBAL row_t *top = matrix, *bottom = matrix + height - 1; top < bottom; top++, bottom--) {
        row_t mirrored = swap_lanes(*bottom, span - 1);
        row_t low = MIN(*top, mirrored), high = MAX(*top, mirrored);
        row_t a = blend_lanes(low, high, span / 2);
        row_t b = swap_lanes(blend_lanes(high, low, span / 2), span - 1);
        *top = finish_lane_merge(a, span / 2);
        *bottom = finish_lane_merge(b, span / 2);
    }
    finish_merge(matrix, height, height);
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

// Sorts `n` words into `sorted`, and overwrites `words`. Both are aligned as rows are, and have room
// for `n` rounded up to a power of two that is at least SMALLEST_NETWORK.
OUTLINED void sort_words(GLOBAL u32* sorted, GLOBAL u32* words, i64 n) {
    i64 height = SMALLEST_NETWORK / LANES;
    while (height * LANES < n) height *= 2;
    for (i64 i = n; i < height * LANES; i++) words[i] = UINT_MAX;

    GLOBAL row_t* matrix = (GLOBAL row_t*)words;
    sort_blocks(matrix, height);
    for (i64 span = 16; span <= height; span *= 2) {
        start_row_merge(matrix, height, span);
        finish_merge(matrix, height, span / 8);
    }
    merge_columns(matrix, height, 2);
    merge_columns(matrix, height, 4);
    merge_columns(matrix, height, 8);
    transpose((GLOBAL row_t*)sorted, matrix, height);
}
