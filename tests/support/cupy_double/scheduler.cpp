// Runs a grid on the calling thread, a group at a time, with fibers for its threads.
//
// A fiber takes the group's threads in turn until one meets a barrier; the next fiber then goes on
// from there. So a kernel without barriers is a plain loop. swapcontext makes a system call, so it
// only starts the fibers, and _setjmp and _longjmp switch between them.

#include <setjmp.h>
#include <ucontext.h>

struct Dimensions { unsigned x; };
extern "C" { Dimensions threadIdx, blockIdx, blockDim, gridDim; }

namespace {

const int MAX_THREADS = 1024, STACK_BYTES = 128 << 10;
const int STAGGER = 320;  // keeps the tops of the stacks in different cache sets

struct Fiber {
    jmp_buf resume;
    bool started, at_barrier;
    unsigned thread;
};

Fiber fibers[MAX_THREADS];
Fiber* running;
alignas(64) char stacks[MAX_THREADS][STACK_BYTES + STAGGER];
jmp_buf scheduler;
void (*kernel)(void**);
void** arguments;
unsigned threads_begun;

void pause_fiber(bool at_barrier) {
    running->at_barrier = at_barrier;
    if (!_setjmp(running->resume)) _longjmp(scheduler, 1);
}

void take_threads() {
    for (;;) {
        while (threads_begun < blockDim.x) {
            threadIdx.x = running->thread = threads_begun++;
            kernel(arguments);
        }
        pause_fiber(false);
    }
}

// Returns whether the fiber stopped at a barrier.
__attribute__((noinline)) bool resume_fiber(int number) {
    running = &fibers[number];
    if (_setjmp(scheduler)) return running->at_barrier;
    threadIdx.x = running->thread;
    if (running->started) _longjmp(running->resume, 1);
    static ucontext_t start;
    getcontext(&start);
    start.uc_stack.ss_sp = stacks[number];
    start.uc_stack.ss_size = sizeof stacks[number];
    makecontext(&start, take_threads, 0);
    running->started = true;
    setcontext(&start);
    return false;
}

// Returns whether all of the group's threads met the same number of barriers.
bool run_group() {
    unsigned used = 0, waiting = 0;
    for (threads_begun = 0; threads_begun < blockDim.x; used++) waiting += resume_fiber(used);
    bool converged = true;
    // The order alternates, so that a missing barrier shows whichever way the data flows.
    for (bool backwards = true; waiting; backwards = !backwards) {
        converged &= waiting == blockDim.x;
        waiting = 0;
        for (unsigned turn = 0; turn < used; turn++) {
            unsigned number = backwards ? used - 1 - turn : turn;
            if (fibers[number].at_barrier) waiting += resume_fiber(number);
        }
    }
    return converged;
}

}  // namespace

extern "C" void __syncthreads() { pause_fiber(true); }

extern "C" bool run_grid(void (*entry)(void**), void** addresses, unsigned groups, unsigned size) {
    kernel = entry;
    arguments = addresses;
    gridDim.x = groups;
    blockDim.x = size;
    bool converged = true;
    for (unsigned left = groups; left > 0; left--) {  // CUDA promises no order; this is the odd one
        blockIdx.x = left - 1;
        converged &= run_group();
    }
    return converged;
}
