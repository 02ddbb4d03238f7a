// clang-tidy 14 cannot read the toolkit's device headers. This declares the part of them that kernels/ uses.
#pragma once

#define __CUDACC__ 1
#define __host__ __attribute__((host))
#define __device__ __attribute__((device))
#define __global__ __attribute__((global))
#define __shared__ __attribute__((shared))
#define __forceinline__ inline
#define __launch_bounds__(...) __attribute__((launch_bounds(__VA_ARGS__)))

#include <cuda_runtime_api.h>

extern const __device__ uint3 threadIdx, blockIdx, blockDim, gridDim;

extern "C" cudaError_t cudaConfigureCall(dim3 grid, dim3 block, size_t shared = 0,
                                         cudaStream_t stream = nullptr);
extern "C" unsigned __cudaPushCallConfiguration(dim3 grid, dim3 block, size_t shared = 0,
                                                void *stream = nullptr);
template <class Kernel> cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessor(int *, Kernel, int, size_t);
template <class Kernel> cudaError_t cudaFuncSetAttribute(Kernel, cudaFuncAttribute, int);

__device__ uint4 __ldg(const uint4 *);
__device__ unsigned __funnelshift_r(unsigned, unsigned, unsigned);
__device__ unsigned __byte_perm(unsigned, unsigned, unsigned);
__device__ unsigned __shfl_up_sync(unsigned, unsigned, unsigned);
__device__ unsigned atomicAdd(unsigned *, unsigned);
__device__ unsigned atomicMin(unsigned *, unsigned);
__device__ unsigned atomicMax(unsigned *, unsigned);
__device__ unsigned atomicOr(unsigned *, unsigned);
__device__ unsigned atomicXor(unsigned *, unsigned);
__device__ int __syncthreads_or(int);
__device__ void __threadfence();
__device__ unsigned __ldg(const unsigned *);
