/* A function marked VECTORISED is compiled once per instruction set, and the loader picks the
   best that the processor has. Elsewhere the baseline is used, which on Arm includes NEON.
   What it calls gets the same instructions only by being inlined, which `flatten` ensures. */
#pragma once
#include <stdlib.h> /* defines __GLIBC__, whose loader does the picking */

#if defined(__x86_64__) && defined(__GLIBC__) && __GNUC__ >= 12
#define VECTORISED __attribute__((flatten, target_clones("arch=x86-64-v4", "arch=x86-64-v3", "default")))
#elif defined(__x86_64__) && defined(__GLIBC__) && (__GNUC__ >= 6 || __clang_major__ >= 14)
#define VECTORISED __attribute__((flatten, target_clones("avx512f", "avx2", "default")))
#else
#define VECTORISED
#endif

/* A vector of floats at any address. One wider than the registers would be many times slower,
   as GCC passes its pieces through memory. */
#ifdef __x86_64__
#define VECTOR_FLOATS 8
#else
#define VECTOR_FLOATS 4
#endif
typedef float lanes __attribute__((vector_size(4 * VECTOR_FLOATS), aligned(4), may_alias));
