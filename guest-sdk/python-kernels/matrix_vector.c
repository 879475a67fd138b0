// OpenBLAS's products of a matrix and a vector. A matrix is stored by columns, and strides count elements.
#include "kernels.h"

// The originals take one column at a time.
#define COLUMNS 8

#define GEMV(name, original)                                                                                         \
  KERNEL(int, BLAS_NAME(name), original, int rows, int columns, int unused, real alpha, const real* a, int a_stride, \
         const real* x, int x_stride, real* y, int y_stride, real* buffer)

static inline bool is_apart_from_inputs(const real* y, int y_count, const real* a, int a_count, const real* x,
                                        int x_count) {
  return are_apart(y, y_count * SIZE, a, a_count * SIZE) && are_apart(y, y_count * SIZE, x, x_count * SIZE);
}

// y += alpha * A * x
GEMV(gemv_n, original_product) {
  bool suits = rows >= LANES && y_stride == 1 && x_stride > 0 &&
               is_apart_from_inputs(y, rows, a, columns * a_stride, x, columns * x_stride);
  for (; suits && columns >= COLUMNS / 2; columns -= COLUMNS / 2) {
    vector factors[COLUMNS / 2];
    UNROLLED for (int j = 0; j < COLUMNS / 2; j++) factors[j] = broadcast(alpha * x[j * x_stride]);
    int row = 0;
    for (; row + LANES <= rows; row += LANES) {
      vector sum = load(y + row);
      UNROLLED for (int j = 0; j < COLUMNS / 2; j++) sum += factors[j] * load(a + j * a_stride + row);
      store(y + row, sum);
    }
    for (; row < rows; row++) {
      real sum = y[row];
      UNROLLED for (int j = 0; j < COLUMNS / 2; j++) sum += factors[j][0] * a[j * a_stride + row];
      y[row] = sum;
    }
    a += COLUMNS / 2 * a_stride, x += COLUMNS / 2 * x_stride;
  }
  return original_product(rows, columns, unused, alpha, a, a_stride, x, x_stride, y, y_stride, buffer);
}

// Adds each vector's lanes, in their order, to one lane of `sums`.
static inline vector add_across(vector sums, const vector terms[LANES]) {
#if REAL_BITS == 64
  return sums + __builtin_shufflevector(terms[0], terms[1], 0, 2) + __builtin_shufflevector(terms[0], terms[1], 1, 3);
#else
  vector early[2], late[2];
  UNROLLED for (int i = 0; i < 2; i++) {
    early[i] = __builtin_shufflevector(terms[2 * i], terms[2 * i + 1], 0, 4, 1, 5);
    late[i] = __builtin_shufflevector(terms[2 * i], terms[2 * i + 1], 2, 6, 3, 7);
  }
  return sums + __builtin_shufflevector(early[0], early[1], 0, 1, 4, 5) +
         __builtin_shufflevector(early[0], early[1], 2, 3, 6, 7) +
         __builtin_shufflevector(late[0], late[1], 0, 1, 4, 5) + __builtin_shufflevector(late[0], late[1], 2, 3, 6, 7);
#endif
}

// y += alpha * transposed(A) * x
GEMV(gemv_t, original_transposed_product) {
  bool suits =
      x_stride == 1 && y_stride > 0 && is_apart_from_inputs(y, columns * y_stride, a, columns * a_stride, x, rows);
  for (; suits && columns >= COLUMNS; columns -= COLUMNS) {
    vector sums[COLUMNS / LANES] = {0};
    int row = 0;
    for (; row + LANES <= rows; row += LANES) {
      vector terms[COLUMNS];
      UNROLLED for (int j = 0; j < COLUMNS; j++) terms[j] = load(a + j * a_stride + row) * load(x + row);
      UNROLLED for (int i = 0; i < COLUMNS / LANES; i++) sums[i] = add_across(sums[i], terms + i * LANES);
    }
    for (int j = 0; j < COLUMNS; j++, a += a_stride, y += y_stride) {
      real sum = sums[j / LANES][j % LANES];
      for (int rest = row; rest < rows; rest++) sum += a[rest] * x[rest];
      *y += alpha * sum;
    }
  }
  return original_transposed_product(rows, columns, unused, alpha, a, a_stride, x, x_stride, y, y_stride, buffer);
}
