// Runs a grid on the calling thread, a group at a time, with fibers for its threads.
//
// A fiber takes the group's threads in turn until one meets a barrier; the next fiber then goes on
// from there. So a kernel without barriers is a plain loop. swapcontext makes a system call, so it
// only starts the fibers, and _setjmp and _longjmp switch between them.
//
// A warp goes all the way to a barrier before the next one starts, so that a shuffle orders nothing
// outside its warp.

#include <setjmp.h>
#include <ucontext.h>

struct Dimensions { unsigned x; };
extern "C" { Dimensions threadIdx, blockIdx, blockDim, gridDim; }

namespace {

const int MAX_THREADS = 1024, WARP = 32, STACK_BYTES = 128 << 10;
const int STAGGER = 320;  // keeps the tops of the stacks in different cache sets

enum Stop { FINISHED, AT_BARRIER, AT_SHUFFLE };

struct Fiber {
    jmp_buf resume;
    bool started;
    Stop stop;
    unsigned thread, shuffles;
};

Fiber fibers[MAX_THREADS];
Fiber* running;
alignas(64) char stacks[MAX_THREADS][STACK_BYTES + STAGGER];
jmp_buf scheduler;
void (*kernel)(void**);
void** arguments;
unsigned threads_begun, warp_end;
unsigned offered[2][MAX_THREADS];  // one shuffle's values outlast the start of the next
bool converged;  // whether every barrier was met by its whole group, and every shuffle by its warp

void pause_fiber(Stop stop) {
    running->stop = stop;
    if (!_setjmp(running->resume)) _longjmp(scheduler, 1);
}

void take_threads() {
    for (;;) {
        while (threads_begun < warp_end) {
            threadIdx.x = running->thread = threads_begun++;
            running->shuffles = 0;
            kernel(arguments);
        }
        pause_fiber(FINISHED);
    }
}

__attribute__((noinline)) void resume_fiber(int number) {
    running = &fibers[number];
    if (_setjmp(scheduler)) return;
    threadIdx.x = running->thread;
    if (running->started) _longjmp(running->resume, 1);
    static ucontext_t start;
    getcontext(&start);
    start.uc_stack.ss_sp = stacks[number];
    start.uc_stack.ss_size = sizeof stacks[number];
    makecontext(&start, take_threads, 0);
    running->started = true;
    setcontext(&start);
}

unsigned count_stopped(Stop stop, unsigned first, unsigned end) {
    unsigned count = 0;
    for (unsigned number = first; number < end; number++) count += fibers[number].stop == stop;
    return count;
}

// Takes the fibers of one warp past `stop`, and then past any shuffles.
void advance_warp(Stop stop, unsigned first, unsigned end, bool backwards) {
    for (; unsigned waiting = count_stopped(stop, first, end); stop = AT_SHUFFLE) {
        converged &= stop != AT_SHUFFLE || waiting == WARP;
        for (unsigned turn = 0; turn < end - first; turn++) {
            unsigned number = backwards ? end - 1 - turn : first + turn;
            if (fibers[number].stop == stop) resume_fiber(number);
        }
    }
}

void run_group() {
    unsigned firsts[MAX_THREADS / WARP + 1] = {0}, warps = 0, used = 0;  // of each warp's fibers
    for (threads_begun = 0; threads_begun < blockDim.x; firsts[++warps] = used) {
        warp_end = threads_begun + WARP < blockDim.x ? threads_begun + WARP : blockDim.x;
        while (threads_begun < warp_end) resume_fiber(used++);
        advance_warp(AT_SHUFFLE, firsts[warps], used, false);
    }
    // The order alternates, so that a missing barrier shows whichever way the data flows.
    bool backwards = true;
    for (; unsigned waiting = count_stopped(AT_BARRIER, 0, used); backwards = !backwards) {
        converged &= waiting == blockDim.x;
        for (unsigned turn = 0; turn < warps; turn++) {
            unsigned warp = backwards ? warps - 1 - turn : turn;
            advance_warp(AT_BARRIER, firsts[warp], firsts[warp + 1], backwards);
        }
    }
}

}  // namespace

extern "C" void __syncthreads() { pause_fiber(AT_BARRIER); }

extern "C" unsigned __shfl_sync(unsigned mask, unsigned value, int from) {
    converged &= mask == ~0u;
    unsigned* values = offered[running->shuffles++ & 1];
    values[running->thread] = value;
    pause_fiber(AT_SHUFFLE);
    return values[running->thread / WARP * WARP + (unsigned)from % WARP];
}

extern "C" bool run_grid(void (*entry)(void**), void** addresses, unsigned groups, unsigned size) {
#ifdef __x86_64__
    // BLAS may leave the vector registers' upper halves in use. Every call from a kernel's SSE code
    // to the C library's AVX would then cost hundreds of cycles.
    if (__builtin_cpu_supports("avx")) asm volatile("vzeroupper");
#endif
    kernel = entry;
    arguments = addresses;
    gridDim.x = groups;
    blockDim.x = size;
    converged = true;
    for (unsigned left = groups; left > 0; left--) {  // CUDA promises no order; this is the odd one
        blockIdx.x = left - 1;
        run_group();
    }
    return converged;
}
