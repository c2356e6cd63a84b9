// Sharing numbered tasks among work-items: in contiguous runs on a CPU, in turn on a GPU.

// Of two positive numbers. GPUs divide 32-bit integers many times faster.
DEVICE i64 quotient(i64 a, i64 b) { return (a | b) >> 32 ? a / b : (i64)((u32)a / (u32)b); }

#if CPU_SHAPE
#define FOR_SHARE(task, tasks, worker, workers)                                    \
    for (i64 task##_run = quotient((tasks) + (workers) - 1, workers),              \
             task = (worker) * task##_run, task##_end = MIN(task + task##_run, tasks); \
         task < task##_end; task++)
#else
#define FOR_SHARE(task, tasks, worker, workers) \
    for (i64 task = (worker); task < (tasks); task += (workers))
#endif

#define FOR_TASKS(task, tasks) FOR_SHARE(task, tasks, GLOBAL_ID, GLOBAL_SIZE)
