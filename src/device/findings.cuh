/* What an evaluation leaves on a GPU besides forces, on its way to another GPU. */
#ifndef BW_DEVICE_FINDINGS_CUH
#define BW_DEVICE_FINDINGS_CUH

#include "device/system.cuh"

constexpr int SUM_WORDS = sizeof(ForceSums) / sizeof(Fixed);

struct alignas(16) Findings {
    unsigned long long fault;
    Fixed sums[SUM_WORDS];
};

/* Threads 0 to SUM_WORDS each own a word. This one clears the sums that it takes. */
DEVICE_INLINE void take_findings(const DeviceSystem &system, Findings &findings, int thread)
{
    if (thread == 0)
        findings.fault = system.status->fault;
    if (thread >= SUM_WORDS)
        return;
    Fixed *const word = (Fixed *)system.sums + thread, total = 0;
    BW_UNROLL
    for (int copy = 0; copy < SUM_COPIES; copy++)
        total += word[copy * SUM_WORDS];
    for (int copy = 0; copy < SUM_COPIES; copy++)
        word[copy * SUM_WORDS] = 0;
    findings.sums[thread] = total;
}

DEVICE_INLINE void add_findings(const DeviceSystem &system, const Findings &findings, int thread)
{
    if (thread == 0)
        atomicMin(&system.status->fault, findings.fault);
    if (thread < SUM_WORDS)
        atomicAdd((Fixed *)system.sums + thread, findings.sums[thread]);
}

#endif
