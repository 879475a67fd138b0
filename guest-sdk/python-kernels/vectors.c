// The routines of OpenBLAS and LAPACK on contiguous vectors. SLSQP calls them millions of times, for short ones.
#include "kernels.h"

#define STEP 8

// The additions must keep their order, so only the products can be made side by side.
static inline real dot(int count, const real* x, const real* y) {
  real sum = 0;
  for (; count >= STEP; count -= STEP, x += STEP, y += STEP) {
    UNROLLED for (int i = 0; i < STEP; i += LANES) {
      vector products = load(x + i) * load(y + i);
      UNROLLED for (int lane = 0; lane < LANES; lane++) sum += products[lane];
    }
  }
  for (; count > 0; count--) sum += *x++ * *y++;
  return sum;
}

// y += factor * x
static inline void add_multiple(int count, real factor, const real* x, real* y) {
  if (factor == 0) return;
  for (; count >= STEP; count -= STEP, x += STEP, y += STEP) {
    UNROLLED for (int i = 0; i < STEP; i += LANES) store(y + i, load(y + i) + factor * load(x + i));
  }
  for (; count > 0; count--) *y++ += factor * *x++;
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
