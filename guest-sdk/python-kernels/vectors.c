// The routines of OpenBLAS and LAPACK on contiguous vectors. SLSQP calls them millions of times, for short ones.
#include "kernels.h"

// A pass of a loop takes this many elements. The rest is done in pieces of 8, 4, 2 and 1, which need no loop.
#define STEP 16

// Loops can be unrolled only where their counts are constants.
#define INLINED __attribute__((always_inline)) static inline

// The additions must keep their order, so vectors would not help.
INLINED real add_products(real sum, int count, const real* x, const real* y) {
  UNROLLED for (int i = 0; i < count; i++) sum += x[i] * y[i];
  return sum;
}

INLINED real dot(int count, const real* x, const real* y) {
  real sum = 0;
  if (count <= 0) return sum;
  for (; count >= STEP; count -= STEP, x += STEP, y += STEP) sum = add_products(sum, STEP, x, y);
  UNROLLED for (int piece = STEP / 2; piece > 0; piece /= 2) {
    if (!(count & piece)) continue;
    sum = add_products(sum, piece, x, y);
    x += piece, y += piece;
  }
  return sum;
}

INLINED void add_to_piece(int count, real factor, const real* x, real* y) {
  if (count >= LANES) {
    UNROLLED for (int i = 0; i < count; i += LANES) store(y + i, load(y + i) + factor * load(x + i));
  } else {
    UNROLLED for (int i = 0; i < count; i++) y[i] += factor * x[i];
  }
}

// y += factor * x
INLINED void add_multiple(int count, real factor, const real* x, real* y) {
  if (count <= 0 || factor == 0) return;
  for (; count >= STEP; count -= STEP, x += STEP, y += STEP) add_to_piece(STEP, factor, x, y);
  UNROLLED for (int piece = STEP / 2; piece > 0; piece /= 2) {
    if (!(count & piece)) continue;
    add_to_piece(piece, factor, x, y);
    x += piece, y += piece;
  }
}

KERNEL(real, BLAS_NAME(dot_k), original_dot, int count, const real* x, int x_stride, const real* y, int y_stride) {
  return x_stride == 1 && y_stride == 1 ? dot(count, x, y) : original_dot(count, x, x_stride, y, y_stride);
}

KERNEL(int, BLAS_NAME(axpy_k), original_add_multiple, int count, int, int, real factor, const real* x, int x_stride,
       real* y, int y_stride, real*, int) {
  if (x_stride != 1 || y_stride != 1 || !are_apart(x, count * SIZE, y, count * SIZE)) {
    return original_add_multiple(count, 0, 0, factor, x, x_stride, y, y_stride, nullptr, 0);
  }
  add_multiple(count, factor, x, y);
  return 0;
}

// Applies a Householder reflection: C -= tau * v * transposed(v) * C. For one column, the original's calls of other
// routines take longer than its arithmetic.
KERNEL(void, BLAS_NAME(larf_), original_reflect, const char* side, const int* rows, const int* columns, const real* v,
       const int* v_stride, const real* tau, real* c, const int* c_stride, real* work) {
  // The original leaves out the zeros at the end of `v`, and then a column that has only zeros.
  int count = 0;
  if (*side == 'L' && *columns == 1 && *v_stride == 1 && *tau != 0 && *c_stride >= *rows) count = *rows;
  while (count > 0 && v[count - 1] == 0) count--;
  if (count > 0 && are_apart(v, count * SIZE, c, count * SIZE)) {
    // A column of zeros gives 0, which changes nothing, unless `v` or `tau` is not finite.
    real factor = -*tau * dot(count, c, v);
    if (factor == factor) {
      add_multiple(count, factor, v, c);
      return;
    }
  }
  original_reflect(side, rows, columns, v, v_stride, tau, c, c_stride, work);
}
