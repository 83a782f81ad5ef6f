// CUDA C++ twins of the example kernels: what an experienced CUDA programmer would write.
// Every twin is correct for any n that its parameter types can hold, as the Rust kernel must be.
#include <cooperative_groups.h>
#include <cub/block/block_reduce.cuh>
#include <cub/block/block_scan.cuh>
#include <cub/warp/warp_reduce.cuh>
#include <cuda/cmath>

using u32 = unsigned;
using u64 = unsigned long long;
#define KERNEL extern "C" __global__

// Any 3D launch: block-major flat index.
KERNEL void flat_index(u64* out, u64 n) {
  u64 block = blockIdx.x + u64(gridDim.x) * (blockIdx.y + gridDim.y * blockIdx.z);
  u32 thread = threadIdx.x + blockDim.x * (threadIdx.y + blockDim.y * threadIdx.z);
  u64 i = block * (blockDim.x * blockDim.y * blockDim.z) + thread;
  if (i < n) out[i] = i;
}

// 1D launch, one element per thread.
KERNEL void saxpy(float a, const float* __restrict__ x, float* __restrict__ y, u64 n) {
  u64 i = u64(blockIdx.x) * blockDim.x + threadIdx.x;
  if (i < n) y[i] = fmaf(a, x[i], y[i]);
}

// 1D launch of any size.
KERNEL void scale_grid_stride(float a, float* __restrict__ x, u64 n) {
  u64 step = u64(gridDim.x) * blockDim.x;
  for (u64 i = u64(blockIdx.x) * blockDim.x + threadIdx.x; i < n; i += step) x[i] *= a;
}

// 2D launch: five-point mean over the interior.
KERNEL void stencil(const float* __restrict__ in, float* __restrict__ out, u32 w, u32 h) {
  u64 x = u64(blockIdx.x) * blockDim.x + threadIdx.x;
  u32 y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x == 0 || y == 0 || x + 1 >= w || y + 1 >= h) return;
  u64 i = u64(y) * w + x;
  out[i] = 0.2f * (in[i] + in[i - 1] + in[i + 1] + in[i - w] + in[i + w]);
}

// Block 32x8: a 32x32 tile through padded shared memory.
KERNEL void __launch_bounds__(256)
transpose(const float* __restrict__ in, float* __restrict__ out, u32 w, u32 h) {
  __shared__ float tile[32][33];
  u32 x = blockIdx.x * 32 + threadIdx.x, y = blockIdx.y * 32 + threadIdx.y;
  for (u32 j = 0; j < 32; j += 8)
    if (x < w && y + j < h) tile[threadIdx.y + j][threadIdx.x] = in[u64(y + j) * w + x];
  __syncthreads();
  x = blockIdx.y * 32 + threadIdx.x, y = blockIdx.x * 32 + threadIdx.y;
  for (u32 j = 0; j < 32; j += 8)
    if (x < h && y + j < w) out[u64(y + j) * h + x] = tile[threadIdx.x][threadIdx.y + j];
}

// Block 256: one sum per block, a barrier per step.
KERNEL void __launch_bounds__(256) tree_sum(const float* __restrict__ in, float* __restrict__ out, u64 n) {
  __shared__ float s[256];
  u32 t = threadIdx.x;
  u64 i = u64(blockIdx.x) * 256 + t;
  s[t] = i < n ? in[i] : 0.0f;
  __syncthreads();
  for (u32 k = 128; k > 0; k /= 2) {
    if (t < k) s[t] += s[t + k];
    __syncthreads();
  }
  if (t == 0) out[blockIdx.x] = s[0];
}

// Block 256: one sum per warp.
KERNEL void __launch_bounds__(256) warp_sum(const float* __restrict__ in, float* __restrict__ out, u64 n) {
  using Reduce = cub::WarpReduce<float>;
  __shared__ Reduce::TempStorage scratch[8];
  u64 i = u64(blockIdx.x) * 256 + threadIdx.x;
  float sum = Reduce(scratch[threadIdx.x / 32]).Sum(i < n ? in[i] : 0.0f);
  if (threadIdx.x % 32 == 0 && i < n) out[i / 32] = sum;
}

// Block 256: one sum per block.
KERNEL void __launch_bounds__(256) block_sum(const float* __restrict__ in, float* __restrict__ out, u64 n) {
  using Reduce = cub::BlockReduce<float, 256>;
  __shared__ Reduce::TempStorage scratch;
  u64 i = u64(blockIdx.x) * 256 + threadIdx.x;
  float sum = Reduce(scratch).Sum(i < n ? in[i] : 0.0f);
  if (threadIdx.x == 0) out[blockIdx.x] = sum;
}

// Block 256: inclusive prefix sums within each block.
KERNEL void __launch_bounds__(256) block_scan(const u32* __restrict__ in, u32* __restrict__ out, u64 n) {
  using Scan = cub::BlockScan<u32, 256, cub::BLOCK_SCAN_WARP_SCANS>;
  __shared__ Scan::TempStorage scratch;
  u64 i = u64(blockIdx.x) * 256 + threadIdx.x;
  u32 v = i < n ? in[i] : 0;
  Scan(scratch).InclusiveSum(v, v);
  if (i < n) out[i] = v;
}

// Block 256: byte histogram through shared atomics.
KERNEL void __launch_bounds__(256) histogram(const unsigned char* __restrict__ in, u32* bins, u64 n) {
  __shared__ u32 local[256];
  local[threadIdx.x] = 0;
  __syncthreads();
  for (u64 i = u64(blockIdx.x) * 256 + threadIdx.x; i < n; i += u64(gridDim.x) * 256)
    atomicAdd(&local[in[i]], 1);
  __syncthreads();
  atomicAdd(&bins[threadIdx.x], local[threadIdx.x]);
}

// Block 16x16: square matrices, n a multiple of 16.
KERNEL void __launch_bounds__(256)
matmul(const float* __restrict__ a, const float* __restrict__ b, float* __restrict__ c, u32 n) {
  __shared__ float sa[16][16], sb[16][16];
  u32 tx = threadIdx.x, ty = threadIdx.y;
  u32 row = blockIdx.y * 16 + ty, col = blockIdx.x * 16 + tx;
  float acc = 0;
  for (u32 t = 0; t < n; t += 16) {
    sa[ty][tx] = a[u64(row) * n + t + tx];
    sb[ty][tx] = b[u64(t + ty) * n + col];
    __syncthreads();
    for (u32 k = 0; k < 16; k++) acc = fmaf(sa[ty][k], sb[k][tx], acc);
    __syncthreads();
  }
  c[u64(row) * n + col] = acc;
}

// Block 256: the softmax of one row per block.
KERNEL void __launch_bounds__(256) softmax(const float* __restrict__ in, float* __restrict__ out, u32 w) {
  using Reduce = cub::BlockReduce<float, 256>;
  __shared__ Reduce::TempStorage scratch;
  __shared__ float result;
  in += u64(blockIdx.x) * w, out += u64(blockIdx.x) * w;
  float top = -INFINITY, sum = 0;
  for (u64 x = threadIdx.x; x < w; x += 256) top = fmaxf(top, in[x]);
  top = Reduce(scratch).Reduce(top, cuda::maximum<>{});
  if (threadIdx.x == 0) result = top;
  __syncthreads();
  top = result;
  for (u64 x = threadIdx.x; x < w; x += 256) sum += __expf(in[x] - top);
  sum = Reduce(scratch).Sum(sum);
  if (threadIdx.x == 0) result = sum;
  __syncthreads();
  float scale = 1.0f / result;
  for (u64 x = threadIdx.x; x < w; x += 256) out[x] = __expf(in[x] - top) * scale;
}

// Block 256: sorts each run of 256 keys.
KERNEL void __launch_bounds__(256) bitonic_sort(u32* data, u64 n) {
  __shared__ u32 keys[256];
  u32 t = threadIdx.x;
  u64 i = u64(blockIdx.x) * 256 + t;
  u32 key = i < n ? data[i] : ~0u;
#pragma unroll
  for (int stage = 1; stage < 9; stage++)
#pragma unroll
    for (int step = stage - 1; step >= 0; step--) {
      u32 other;
      if (step < 5) other = __shfl_xor_sync(~0u, key, 1 << step);
      else {
        keys[t] = key;
        __syncthreads();
        other = keys[t ^ 1 << step];
        __syncthreads();
      }
      key = ((t >> stage ^ t >> step) & 1) == 0 ? min(key, other) : max(key, other);
    }
  if (i < n) data[i] = key;
}

// Rank-5 strided gather (a tensor permute) with run-time extents; axis 0 varies fastest.
template <class Extent, class Index> struct Layout {
  Extent extent[4];
  Index stride[5];
};

template <class Extent, class Index>
__device__ void permute(const unsigned short* in, unsigned short* out, Index n, const Layout<Extent, Index>& l) {
  u64 i = u64(blockIdx.x) * blockDim.x + threadIdx.x;
  if (i >= n) return;
  Index rest = Index(i), from = 0;
  for (int axis = 0; axis < 4; axis++) {
    from += rest % l.extent[axis] * l.stride[axis];
    rest = rest / l.extent[axis];
  }
  out[i] = in[from + rest * l.stride[4]];
}

#define PERMUTE(name, Extent, Index)                                                            \
  KERNEL void name(const unsigned short* __restrict__ in, unsigned short* __restrict__ out, Index n, \
                   Layout<Extent, Index> l) { permute(in, out, n, l); }

PERMUTE(permute32_plain, u32, u32)
PERMUTE(permute64_plain, u64, u64)
PERMUTE(permute32, cuda::fast_mod_div<u32>, u32)
PERMUTE(permute64, cuda::fast_mod_div<u64>, u64)
PERMUTE(permute31, cuda::fast_mod_div<int>, int)  // CCCL's quickest form; n below 2^31 only

// Lays out a permute twin's last parameter, so that a host in another language need not know how.
#define LAYOUT_OF(name, Extent, Index)                                                  \
  KERNEL void name##_layout(const u64* extent, const u64* stride, Layout<Extent, Index>* out, u32* bytes) { \
    *bytes = sizeof(*out);                                                              \
    *out = {{Extent(Index(extent[0])), Extent(Index(extent[1])), Extent(Index(extent[2])),      \
             Extent(Index(extent[3]))},                                                 \
            {Index(stride[0]), Index(stride[1]), Index(stride[2]), Index(stride[3]), Index(stride[4])}}; \
  }

LAYOUT_OF(permute32_plain, u32, u32)
LAYOUT_OF(permute64_plain, u64, u64)
LAYOUT_OF(permute32, cuda::fast_mod_div<u32>, u32)
LAYOUT_OF(permute64, cuda::fast_mod_div<u64>, u64)
LAYOUT_OF(permute31, cuda::fast_mod_div<int>, int)

// Block 256, launched as cooperative.
KERNEL void __launch_bounds__(256) relax(float* even, float* odd, u64 n, u32 sweeps) {
  auto grid = cooperative_groups::this_grid();
  u64 first = blockIdx.x * u64(256) + threadIdx.x, stride = gridDim.x * u64(256);
  for (u32 sweep = 0; sweep < sweeps; sweep++) {
    for (u64 i = first; i < n; i += stride) odd[i] = 0.5f * (even[i] + even[i + 1]);
    grid.sync();
    for (u64 i = first; i < n; i += stride)
      if (i != 0) even[i] = 0.5f * (odd[i - 1] + odd[i]);
    grid.sync();
  }
}

#if __CUDA_ARCH__ >= 900
// Block 256, cluster 4: one sum per cluster.
KERNEL void __launch_bounds__(256) __cluster_dims__(4)
cluster_sum(const float* __restrict__ in, float* __restrict__ out, u64 n) {
  using Reduce = cub::BlockReduce<float, 256>;
  __shared__ Reduce::TempStorage scratch;
  __shared__ float subtotal;
  auto cluster = cooperative_groups::this_cluster();
  u64 i = u64(blockIdx.x) * 256 + threadIdx.x;
  float sum = Reduce(scratch).Sum(i < n ? in[i] : 0.0f);
  if (threadIdx.x == 0) subtotal = sum;
  cluster.sync();
  if (threadIdx.x == 0 && cluster.block_rank() == 0) {
    for (u32 rank = 1; rank < 4; rank++) sum += *cluster.map_shared_rank(&subtotal, rank);
    out[blockIdx.x / 4] = sum;
  }
  cluster.sync();
}
#endif
