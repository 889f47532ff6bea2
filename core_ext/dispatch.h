/* A function marked VECTORISED is compiled once per instruction set, and the loader picks the
   best that the processor has. Elsewhere the baseline is used, which on Arm includes NEON. */
#pragma once
#include <stdlib.h> /* defines __GLIBC__, whose loader does the picking */

#if defined(__x86_64__) && defined(__GLIBC__) && __GNUC__ >= 12
#define VECTORISED __attribute__((target_clones("arch=x86-64-v4", "arch=x86-64-v3", "default")))
#elif defined(__x86_64__) && defined(__GLIBC__) && (__GNUC__ >= 6 || __clang_major__ >= 14)
#define VECTORISED __attribute__((target_clones("avx512f", "avx2", "default")))
#else
#define VECTORISED
#endif

/* Sixteen floats at any address. The compiler splits them into the vectors that it has. */
typedef float lanes __attribute__((vector_size(64), aligned(4), may_alias));
