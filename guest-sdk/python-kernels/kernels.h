// What the kernels share. A kernel is a form in SIMD of a function of numpy or OpenBLAS.
//
// Each gives the very bits that the original gives, since it makes the same operations on each number in the same
// order. It leaves the cases that it is not good for to the original. There can be no static data and no pointer to a
// function, as host/runtimes/split/kernels.rs explains.
//
// Each file is compiled twice, with REAL_BITS as 64 and as 32.
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <wasm_simd128.h>

#if REAL_BITS == 64
typedef double real;
#define NUMPY_NAME(name) DOUBLE_##name
#define BLAS_NAME(name) d##name
#else
typedef float real;
#define NUMPY_NAME(name) FLOAT_##name
#define BLAS_NAME(name) s##name
#endif

// Pointers to these need no alignment.
typedef real vector __attribute__((vector_size(16), aligned(1), may_alias));
#define SIZE ((int)sizeof(real))
#define LANES (16 / SIZE)

// Starts the definition of the function that takes the place of `name`, and declares the original as `original`.
#define KERNEL(result, name, original, ...) KERNEL_WITH_EXPANDED_NAME(result, name, original, __VA_ARGS__)
#define KERNEL_WITH_EXPANDED_NAME(result, name, original, ...)                                                \
  __attribute__((import_module("original"), import_name(#name))) result original(__VA_ARGS__) __asm__(#name); \
  __attribute__((export_name("replace." #name))) result simd_##name(__VA_ARGS__)

#define UNROLLED _Pragma("clang loop unroll(full)")

static inline vector load(const real* from) { return *(const vector*)from; }
static inline void store(real* to, vector value) { *(vector*)to = value; }

static inline vector broadcast(real value) {
  vector lanes = {value};
  UNROLLED for (int lane = 1; lane < LANES; lane++) lanes[lane] = value;
  return lanes;
}

// Takes each lane from `if_set` or from `if_clear`, by the result of a comparison.
static inline vector choose(v128_t mask, vector if_set, vector if_clear) {
  return (vector)wasm_v128_bitselect((v128_t)if_set, (v128_t)if_clear, mask);
}

static inline vector magnitude(vector value) { return __builtin_elementwise_abs(value); }

// These two give the first if the numbers are equal or either is a NaN.

static inline vector greater_of(vector first, vector second) {
  v128_t a = (v128_t)first, b = (v128_t)second;
  return (vector)(SIZE == 8 ? wasm_f64x2_pmax(a, b) : wasm_f32x4_pmax(a, b));
}

static inline vector lesser_of(vector first, vector second) {
  v128_t a = (v128_t)first, b = (v128_t)second;
  return (vector)(SIZE == 8 ? wasm_f64x2_pmin(a, b) : wasm_f32x4_pmin(a, b));
}

static inline bool are_apart(const void* first, unsigned first_bytes, const void* second, unsigned second_bytes) {
  return (uintptr_t)first + first_bytes <= (uintptr_t)second || (uintptr_t)second + second_bytes <= (uintptr_t)first;
}
