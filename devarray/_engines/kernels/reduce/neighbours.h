// In the CPU shape a row's lanes are halved until FEW_LANES are left, and those merge as neighbours,
// then neighbouring pairs, and so on. That is the order of cpu_along_rows.c, whose BLOCK this is.

#define FEW_LANES 8
#define FOR_NEIGHBOURS(count)                    \
    for (int gap = 1; gap < (count); gap *= 2)   \
        for (int lane = 0; lane + gap < (count); lane += 2 * gap)
