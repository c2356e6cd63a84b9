// Accumulates (outer, length, inner) views along the middle axis in the GPU shape.
//
// A task is one segment of a line. With `totals` it writes only its total. With `out` it writes
// every running value, starting from `carries`, the scanned totals. Both are contiguous
// (outer, segments, inner). `walk` numbers the tasks by column, segment and row; the `layouts`, the
// source's and then the result's, step by elements along the line.
//
// With COLUMNS a work-item goes down LANES neighbouring lines. Otherwise a team goes along one, and
// each member holds LANES elements at a time. A team is the whole group, or a power of two of
// work-items that one sub-group holds; then lines are not cut, so all teams take the same steps.

#define RANK 3
#include "sub_group.h"
#include "walk.h"

@functions@

#include "combine.h"

#if SOURCE_IS_BOOL
#define WIDEN(value) (ELEMENT)((value) != 0)
#else
#define WIDEN(value) (value)
#endif

#define RUN MIN(GROUP_SIZE, SUB_GROUP_SIZE)
#define SLOTS (SHUFFLES ? GROUP_SIZE / RUN : GROUP_SIZE)

// Returns what the team's earlier members hold together, and sets `all` to what every member does.
// One call may follow another with no barrier between.
DEVICE ELEMENT scan_team(ELEMENT own, ELEMENT identity, int team, LOCAL ELEMENT* slots,
                         LOCAL ELEMENT* run_totals, ELEMENT* all) {
    const int run = MIN(team, RUN), place = LOCAL_ID & (run - 1);
#if SHUFFLES
#pragma unroll
    for (int gap = 1; gap < RUN; gap *= 2) {
        SHUFFLE(ELEMENT, earlier, own, LOCAL_ID - gap);
        if (place >= gap) own = COMBINE(earlier, own);
    }
    SHUFFLE(ELEMENT, previous, own, LOCAL_ID - 1);
    const ELEMENT in_run = place ? previous : identity;
    if (team <= RUN) {
        SHUFFLE(ELEMENT, last, own, LOCAL_ID | (run - 1));
        *all = last;
        return in_run;
    }
    BARRIER();  // the last call's totals have been read
    if (place == RUN - 1) run_totals[SUB_GROUP_ID] = own;
    BARRIER();  // and these are written
    const int first = 0, end = SLOTS, step = 1, own_run = SUB_GROUP_ID;
#else
    slots[LOCAL_ID] = own;
    BARRIER();  // every value is shared, and the last call's totals have been read
    if (place == 0) {
        slots[LOCAL_ID] = identity;
        ROLLED_ON_GPU for (int member = LOCAL_ID + 1; member < LOCAL_ID + run; member++) {
            const ELEMENT next = slots[member];
            slots[member] = own;
            own = COMBINE(own, next);
        }
        run_totals[LOCAL_ID] = own;
    }
    BARRIER();  // each run is scanned
    const ELEMENT in_run = slots[LOCAL_ID];
    const int first = LOCAL_ID & -team, end = first + team, step = run, own_run = LOCAL_ID - place;
#endif
    ELEMENT before = identity, total = run_totals[first];
    for (int slot = first + step; slot < end; slot += step) {
        if (slot == own_run) before = total;
        total = COMBINE(total, run_totals[slot]);
    }
    *all = total;
    return COMBINE(before, in_run);
}

KERNEL void scan(GLOBAL ELEMENT* out, GLOBAL ELEMENT* totals, GLOBAL const SOURCE* source,
                 GLOBAL const ELEMENT* carries, const i64 seed[2], i64 tasks, i64 length,
                 i64 segment, i64 team_bits, const i64 walk[WALK_WORDS],
                 const i64 layouts[2 * LAYOUT_WORDS]) {
#if !COLUMNS
    SHARED ELEMENT slots[SLOTS], run_totals[SLOTS];
#endif
    UNPACK(ELEMENT, identity, seed);
    const ELEMENT no_error = ZERO;
    const index_t task = (index_t)GLOBAL_ID >> (int)team_bits, inner = (index_t)walk[1];
    index_t at[RANK];
    const int columns = locate(walk, MIN(task, (index_t)tasks - 1), at);
    const index_t cell = (at[2] * (index_t)walk[3] + at[1]) * inner + at[0] * (index_t)walk[0];
    const int resumes = carries && at[1] > 0, has_task = task < (index_t)tasks;
    at[1] *= (index_t)segment;
    const index_t steps = MIN((index_t)length - at[1], (index_t)segment);
    source += offset_at(LAYOUT(0) + 1, at);
    const index_t start = offset_at(LAYOUT(1) + 1, at);
    const index_t source_step = (index_t)LAYOUT(0)[2], out_step = (index_t)LAYOUT(1)[2];
    LANE_ARRAY(SOURCE, read);
    LANE_ARRAY(ELEMENT, running);

#if COLUMNS
    const int count = columns;
    ELEMENT error[LANES];
    if (!has_task) return;
    FOR_LANES(LANES) running[lane] = identity, error[lane] = no_error;
    if (resumes) LOAD_SPACED(ELEMENT, running, (carries + (cell - inner)), 1)
    ROLLED_ON_GPU for (index_t done = 0; done < steps; done++) {
        GLOBAL const SOURCE* from = source + done * source_step;
        LOAD_STRIDED(SOURCE, read, from, (index_t)LAYOUT(0)[0])
        FOR_LOADED_LANES accumulate(running + lane, error + lane, WIDEN(read[lane]));
        if (!out) continue;
        GLOBAL ELEMENT* to = out + (start + done * out_step);
        STORE_STRIDED(ELEMENT, running, to, (index_t)LAYOUT(1)[0])
    }
    if (totals) STORE_SPACED(running, (totals + cell), 1)
#else
    const int team = 1 << (int)team_bits, own = (LOCAL_ID & (team - 1)) * LANES;
    ELEMENT total = resumes ? carries[cell - inner] : identity, error = no_error;
    ROLLED_ON_GPU for (index_t done = 0; done < steps; done += team * LANES) {
        const int count = has_task ? (int)MIN(steps - done - own, LANES) : 0;
        FOR_LANES(LANES) running[lane] = identity;
        // Spare lanes come only at the end of a line, where they affect nothing that is used.
        if (count > 0) {
            GLOBAL const SOURCE* from = source + (done + own) * source_step;
            LOAD_STRIDED(SOURCE, read, from, source_step)
            running[0] = WIDEN(read[0]);
            FOR_LOADED_LANES if (lane) running[lane] = COMBINE(running[lane - 1], WIDEN(read[lane]));
        }
        ELEMENT all;
        const ELEMENT in_team = scan_team(running[LANES - 1], identity, team, slots, run_totals, &all);
        if (out && count > 0) {
            const ELEMENT before = COMBINE(total, in_team);
            GLOBAL ELEMENT* to = out + (start + (done + own) * out_step);
            FOR_LOADED_LANES running[lane] = COMBINE(before, running[lane]);
            STORE_STRIDED(ELEMENT, running, to, out_step)
        }
        accumulate(&total, &error, all);
    }
    if (totals && LOCAL_ID == 0) totals[cell] = total;
#endif
}
