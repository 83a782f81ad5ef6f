// Twins of benches/numeric-workloads. The first eleven are in workloads.cu.
#include "workloads.cu"

struct Table {
  float values[16];
};

K(256) lookup(const unsigned* R codes, size_t n, float* R out, const __grid_constant__ Table table) {
  size_t i = blockIdx.x * (size_t)256 + threadIdx.x;
  if (i < n) out[i] = table.values[codes[i] % 16];
}

MAP(map_exp2, exp2f(v))
MAP(map_exp_m1, expm1f(v))
MAP(map_log2, log2f(v))
MAP(map_ln_1p, log1pf(v))
MAP(map_cos, cosf(v))
MAP(map_tan, tanf(v))
MAP(map_atan2, atan2f(v, v + 1.f))
MAP(map_cbrt, cbrtf(v))
MAP(map_round, roundf(v))

#define MAP_F64(name, f)                                  \
  K(256) name(const double* R x, size_t n, double* R y) { \
    size_t i = blockIdx.x * (size_t)256 + threadIdx.x;    \
    if (i < n) {                                          \
      double v = x[i];                                    \
      y[i] = f;                                           \
    }                                                     \
  }
MAP_F64(map_exp_f64, exp(v))
MAP_F64(map_ln_f64, log(v))
MAP_F64(map_powf_f64, pow(v, v + 1.))
MAP_F64(map_sin_f64, sin(v))
MAP_F64(map_cos_f64, cos(v))
MAP_F64(map_round_f64, round(v))
