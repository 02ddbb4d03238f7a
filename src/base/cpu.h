// What this process may use of the machine.
#pragma once

#include <stdbool.h>
#include <stddef.h>

// Whether the AVX2 code (which also uses BMI2) runs. CUGRAY_SIMD=off in the environment masks it.
bool cpu_has_avx2(void);

// The cores that the affinity mask and the cgroup quota allow; at least 1.
int cpu_usable_cores(void);

// The bytes of memory that the machine, the cgroup and `ulimit -v` allow.
size_t cpu_usable_memory(void);

// Compiles one function for the processors of which cpu_has_avx2 is true.
#ifdef __x86_64__
#define CPU_TARGET_AVX2 __attribute__((target("avx2,bmi,bmi2")))
#else
#define CPU_TARGET_AVX2
#endif
