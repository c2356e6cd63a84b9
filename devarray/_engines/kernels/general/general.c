// Interprets an expression given as arguments, and stores it or makes one pass of its reduction.
// The tasks, and the order in which terms are combined, are those of reduce/cpu.c or
// reduce/gpu.c, so the bits are too. A map is a reduction of one term with no `combine`.
//
// Every value is a cell: a float's bits, or an integer widened to 64 bits. instructions.py has the
// encoding of forms and steps.

#include "reduce/neighbours.h"
#include "walk.h"

#define ROLLED _Pragma("unroll 1")  // compiling this kernel soon matters more than running it fast

#if WIDE_CELLS
typedef u64_pair cell;
#define LOW(x) (x).re
DEVICE cell make_cell(u64 low, u64 high) {
    cell x = {low, high};
    return x;
}
#else
typedef u64 cell;
#define LOW(x) (x)
#define make_cell(low, high) ((u64)(low))
#endif

#define GET_u8(x) ((u8)LOW(x))
#define GET_i64(x) ((i64)LOW(x))
#define GET_u64(x) LOW(x)
#define GET_f32(x) as_float((u32)LOW(x))
#define GET_f64(x) as_double(LOW(x))
#define PUT_INTEGER(value) make_cell((u64)(value), 0)
#define PUT_f32(value) make_cell(as_uint(value), 0)
#define PUT_f64(value) make_cell(as_ulong(value), 0)
#define PUT_c64(value) make_cell(as_uint((value).re) | (u64)as_uint((value).im) << 32, 0)
#define PUT_c128(value) make_cell(as_ulong((value).re), as_ulong((value).im))
#if COMPLEX
DEVICE c64 GET_c64(cell x) {
    c64 z = {GET_f32(x), as_float((u32)(LOW(x) >> 32))};
    return z;
}
#endif
#if WIDE_CELLS
DEVICE c128 GET_c128(cell x) {
    c128 z = {as_double(x.re), as_double(x.im)};
    return z;
}
#endif

#define BYTES(form) ((int)(form) & 31)
#define HAS_BYTES(form, n) ((form) & (n))  // comparing BYTES makes a 5-bit switch, which Oclgrind fails
#define IS_SIGNED_FORM(form) ((form) & 32)
#define IS_BOOL_FORM(form) ((form) & 64)
#define BYTE(word, n) ((int)((word) >> 8 * (n)) & 255)

@functions@

// Wraps an integer to its dtype's width, and widens it again.
DEVICE cell conform(cell x, int form) {
    const int spare = 64 - 8 * MIN(BYTES(form), 8);
    const u64 top = LOW(x) << spare;
    LOW(x) = IS_BOOL_FORM(form) ? LOW(x) != 0 : IS_SIGNED_FORM(form) ? (u64)((i64)top >> spare) : top >> spare;
    return x;
}

OUTLINED cell apply(i64 step, cell a, cell b) {
    cell x = a;
    const int opcode = (int)(step >> 32);
    switch (opcode / CASES_PER_SWITCH) {
        @cases@
    }
    return conform(x, BYTE(step, 0));
}

// An operand without memory is a ramp from its seed, or with no strides a scalar.
DEVICE cell fetch(GLOBAL const u8* memory, i64 at, int form, const i64* seed) {
    GLOBAL const u64* words = (GLOBAL const u64*)memory;
    if (!memory) return make_cell(seed[0] + at, seed[1]);
#if WIDE_CELLS
    if (HAS_BYTES(form, 16)) return make_cell(words[2 * at], words[2 * at + 1]);
#endif
    if (HAS_BYTES(form, 8)) return make_cell(words[at], 0);
    if (HAS_BYTES(form, 4)) return make_cell(((GLOBAL const u32*)memory)[at], 0);
    return make_cell(HAS_BYTES(form, 2) ? ((GLOBAL const u16*)memory)[at] : memory[at], 0);
}

DEVICE void store(GLOBAL u8* memory, i64 at, int form, cell x) {
#if WIDE_CELLS
    if (HAS_BYTES(form, 16)) ((GLOBAL u64_pair*)memory)[at] = x;
#endif
    if (HAS_BYTES(form, 8)) ((GLOBAL u64*)memory)[at] = LOW(x);
    if (HAS_BYTES(form, 4)) ((GLOBAL u32*)memory)[at] = (u32)LOW(x);
    if (HAS_BYTES(form, 2)) ((GLOBAL u16*)memory)[at] = (u16)LOW(x);
    if (HAS_BYTES(form, 1)) memory[at] = (u8)LOW(x);
}

// The steps that a reduction combines terms by. Those that it has no use for are 0.
#define COMBINE how[0]
#define SUBTRACT how[1]
#define EQUAL how[2]
#define BEATS how[3]
#define HOLDS(step, a, b) GET_u8(apply(step, a, b))

DEVICE int beats(const i64* how, cell a, cell b) {
    return HOLDS(EQUAL, b, b) && (!HOLDS(EQUAL, a, a) || HOLDS(BEATS, a, b));
}

// `extra` is the best value's index, or a float sum's rounding error: see accumulate.h.
OUTLINED void absorb(const i64* how, cell* total, cell* extra, cell value, u64 index, int is_term) {
    if (BEATS) {
        if (beats(how, value, *total) || (index < LOW(*extra) && !beats(how, *total, value))) {
            *total = value;
            *extra = make_cell(index, 0);
        }
    } else if (SUBTRACT && is_term) {
        const cell corrected = apply(SUBTRACT, value, *extra);
        const cell sum = apply(COMBINE, *total, corrected);
        const cell lost = apply(SUBTRACT, apply(SUBTRACT, sum, *total), corrected);
        const cell nan_unless_finite = apply(SUBTRACT, lost, lost);
        *extra = HOLDS(EQUAL, nan_unless_finite, nan_unless_finite) ? lost : make_cell(0, 0);
        *total = sum;
    } else
        *total = apply(COMBINE, *total, value);
}

// Merges `count` lanes into the first.
DEVICE void merge_lanes(const i64* how, cell* total, cell* extra, int count) {
    ROLLED for (int width = LANES; count > (CPU_SHAPE ? FEW_LANES : 1);) {
        width = CPU_SHAPE ? count - count / 2 : width / 2;
        ROLLED for (int lane = 0; lane + width < count; lane++)
            absorb(how, total + lane, extra + lane, total[lane + width], LOW(extra[lane + width]), 0);
        count = MIN(count, width);
    }
#if CPU_SHAPE
    FOR_NEIGHBOURS(count) absorb(how, total + lane, extra + lane, total[lane + gap], LOW(extra[lane + gap]), 0);
#endif
}

// The layouts are the output's, then the operands'. With BEATS, the last operand is the index.
// `forms` has a byte for each operand; `result` has the form and the number of the value to keep.
KERNEL void interpret(GLOBAL u8* out, GLOBAL i64* out_index, GLOBAL const u8* in0,
                      GLOBAL const u8* in1, GLOBAL const u8* in2, GLOBAL const u8* in3,
                      const i64 seeds[2 * OPERANDS], i64 tasks, i64 kept, i64 reduced, i64 splits,
                      i64 team, i64 split_stride, i64 across, i64 plain_run, const i64 walk[WALK_WORDS],
                      const i64 layouts[(1 + OPERANDS) * LAYOUT_WORDS], i64 operands, i64 forms,
                      i64 length, const i64 steps[STEPS], i64 result, const i64 how[4],
                      const i64 identity[2]) {
    const int reduces = COMBINE || BEATS, form = BYTE(result, 0);
    // In the GPU shape a row's chunks are each merged, and then absorbed in the place after them.
    const int merges_chunks = !CPU_SHAPE && !across;
#if CPU_SHAPE
    FOR_TASKS(task, tasks) {
#else
    SHARED cell totals[MEMBERS], extras[MEMBERS];
    SHARED i64 places[MEMBERS];
    FOR_MEMBERS(member) {
        const i64 task = GROUP_ID * MEMBERS + member;
        if (task >= tasks) continue;
#endif
        const i64 slow = quotient(task, across ? kept : splits);
        const i64 fast = task - slow * (across ? kept : splits);
        const i64 row = across ? fast : slow, split = across ? slow : fast;

        i64 at[RANK], starts[OPERANDS];
        cell total[LANES + 1], extra[LANES + 1], values[OPERANDS + STEPS];
#if CPU_SHAPE
        cell run[LANES];  // see runs.h
        int run_length = 0;
        ROLLED for (int lane = 0; SUBTRACT && lane < walk[0]; lane++) run[lane] = make_cell(0, 0);
#endif
        ROLLED for (int lane = 0; reduces && lane <= (CPU_SHAPE ? walk[0] : LANES); lane++) {
            total[lane] = conform(make_cell(identity[0], identity[1]), form);
            extra[lane] = make_cell(BEATS ? 0x7fffffffffffffff : 0, 0);
        }
        FOR_SHARE(chunk, reduced, split, splits) {
            const int count = locate(walk, row * reduced + chunk, at);
            ROLLED for (int n = 0; n < operands; n++) starts[n] = offset_at(LAYOUT(1 + n) + 1, at);
            ROLLED for (int lane = 0; lane < count; lane++) {
                ROLLED for (int n = 0; n < operands; n++) {
                    GLOBAL const u8* in = n == 0 ? in0 : n == 1 ? in1 : n == 2 ? in2 : in3;
                    const i64 place = starts[n] + lane * LAYOUT(1 + n)[0];
                    values[n] = conform(fetch(in, place, BYTE(forms, n), seeds + 2 * n), BYTE(forms, n));
                }
                ROLLED for (int n = 0; n < length; n++) {
                    const i64 step = steps[n];
                    const cell a = values[BYTE(step, 1)], b = values[BYTE(step, 2)];
                    values[OPERANDS + n] = step >> 32 != WHERE ? apply(step, a, b) : LOW(a) ? b : values[BYTE(step, 3)];
                }
                const cell value = values[BYTE(result, 1)], index = values[operands - 1];
#if CPU_SHAPE
                if (SUBTRACT) {
                    run[lane] = apply(COMBINE, run[lane], value);
                    continue;
                }
#endif
                if (reduces && !merges_chunks)
                    absorb(how, total + lane, extra + lane, value, LOW(index), 1);
                else
                    total[lane] = value, extra[lane] = index;
            }
#if CPU_SHAPE
            if (SUBTRACT && (++run_length == plain_run || chunk + 1 == chunk_end)) {
                run_length = 0;
                ROLLED for (int lane = 0; lane < walk[0]; lane++) {
                    absorb(how, total + lane, extra + lane, run[lane], 0, 1);
                    run[lane] = make_cell(0, 0);
                }
            }
#endif
            if (merges_chunks) {
                merge_lanes(how, total, extra, count);
                absorb(how, total + LANES, extra + LANES, total[0], LOW(extra[0]), 1);
            }
        }

        const int count = locate(walk, row * reduced, at);
        const i64 first = quotient(split, team) * split_stride + offset_at(LAYOUT(0) + 1, at);
#if CPU_SHAPE
        if (!across) merge_lanes(how, total, extra, count);
#else
        totals[member] = total[LANES], extras[member] = extra[LANES], places[member] = first;
#endif
        ROLLED for (int lane = 0; lane < (across ? count : CPU_SHAPE); lane++) {
            if (out) store(out, first + lane * LAYOUT(0)[0], form, total[lane]);
            if (BEATS) out_index[first + lane * LAYOUT(0)[0]] = LOW(extra[lane]);
        }
    }
#if !CPU_SHAPE
    BARRIER();  // the totals are shared
    FOR_MEMBERS(member) {
        if (across || member & (team - 1) || GROUP_ID * MEMBERS + member >= tasks) continue;
        ROLLED for (int gap = 1; gap < team; gap *= 2) {
            ROLLED for (int n = member; n < member + team; n += 2 * gap) {
                cell total = totals[n], extra = extras[n];
                const cell other = extras[n + gap];
                absorb(how, &total, &extra, totals[n + gap], LOW(other), 0);
                totals[n] = total, extras[n] = extra;
            }
        }
        const cell index = extras[member];
        if (out) store(out, places[member], form, totals[member]);
        if (BEATS) out_index[places[member]] = LOW(index);
    }
#endif
}
