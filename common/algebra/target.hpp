#pragma once

// Spellings that differ between the host's compiler and nvcc.
#ifdef __CUDACC__
#define MILLRACE_HD __host__ __device__
#else
#define MILLRACE_HD
#endif

#ifdef __CUDA_ARCH__
#define MILLRACE_UNROLL _Pragma("unroll")
#define MILLRACE_ROLLED _Pragma("unroll 1")
#elif defined(__CUDACC__)
#define MILLRACE_UNROLL
#define MILLRACE_ROLLED
#else
#define MILLRACE_UNROLL _Pragma("GCC unroll 12")
#define MILLRACE_ROLLED
#endif

#define MILLRACE_INLINE MILLRACE_HD inline __attribute__((always_inline))
