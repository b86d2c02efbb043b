#pragma once

// Spellings that differ between the host's compiler and nvcc.
#ifdef __CUDACC__
#define MILLRACE_HD __host__ __device__
#else
#define MILLRACE_HD
#endif

#ifdef __CUDA_ARCH__
#define MILLRACE_UNROLL _Pragma("unroll")
#elif defined(__CUDACC__)
#define MILLRACE_UNROLL
#else
#define MILLRACE_UNROLL _Pragma("GCC unroll 12")
#endif

#define MILLRACE_INLINE MILLRACE_HD inline __attribute__((always_inline))
