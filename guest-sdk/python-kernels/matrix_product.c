// The innermost routine of OpenBLAS's matrix products, which its factorisations use too: C += alpha * A * B.
//
// OpenBLAS has packed A into panels of two rows, and B into panels of two columns. A panel has its two numbers for each
// step of the depth side by side. The original multiplies one panel by one, and waits for its loads. This takes four of
// A.
#include "kernels.h"

#define PANELS 4
#define TILE_ROWS (2 * PANELS)
#define COLUMN_VECTORS (TILE_ROWS / LANES)
// How often the innermost loop is unrolled.
#define STEPS 12
// So many columns of B stay in the nearest cache while the rows of A pass by.
#define CACHED_COLUMNS 16

// The original keeps a sum for each step of the depth modulo LANES. Those of a tile do not fit in the registers, so
// they are made in two halves: each takes every other vector of the panels.
struct half_sums {
  vector of[2][PANELS];
};

static inline vector swap_neighbours(vector value) {
#if REAL_BITS == 64
  return (vector)wasm_i32x4_shuffle((v128_t)value, (v128_t)value, 2, 3, 0, 1);
#else
  return __builtin_shufflevector(value, value, 1, 0, 3, 2);
#endif
}

// A vector of A times one of B gives the diagonal of their two rows and columns, and with B's lanes swapped the rest.
__attribute__((noinline)) static struct half_sums sum_half(const real* a, const real* b, int depth) {
  vector diagonal[PANELS] = {0}, crossed[PANELS] = {0};
  const real* panels[PANELS];
  UNROLLED for (int panel = 0; panel < PANELS; panel++) panels[panel] = a + 2 * depth * panel;
  for (int steps_left = depth / LANES; steps_left > 0; steps_left -= STEPS) {
    // Cranelift puts off arithmetic until paths meet. If no step could be skipped on its own, it would make all loads
    // of a pass first, and run out of registers.
    unsigned steps_to_make = steps_left >= STEPS ? -1U : (1U << steps_left) - 1;
    UNROLLED for (int step = 0; step < STEPS; step++) {
      // The first step is always made, so the others can use the addresses that it has worked out.
      if (step > 0 && !(steps_to_make >> step & 1)) continue;
      vector columns = load(b + 2 * LANES * step), swapped = swap_neighbours(columns);
      UNROLLED for (int panel = 0; panel < PANELS; panel++) {
        vector rows = load(panels[panel] + 2 * LANES * step);
        diagonal[panel] += rows * columns;
        crossed[panel] += rows * swapped;
      }
    }
    UNROLLED for (int panel = 0; panel < PANELS; panel++) panels[panel] += 2 * LANES * STEPS;
    b += 2 * LANES * STEPS;
  }

  v128_t is_first_row = SIZE == 8 ? wasm_i64x2_const(-1, 0) : wasm_i32x4_const(-1, 0, -1, 0);
  struct half_sums sums;
  UNROLLED for (int panel = 0; panel < PANELS; panel++) {
    sums.of[0][panel] = choose(is_first_row, diagonal[panel], crossed[panel]);
    sums.of[1][panel] = choose(is_first_row, crossed[panel], diagonal[panel]);
  }
  return sums;
}

// Adds up the sums of a vector's worth of rows, as the original does.
static inline vector join_halves(const vector* first, const vector* second) {
#if REAL_BITS == 64
  return *first + *second;
#else
  return __builtin_shufflevector(first[0], first[1], 0, 1, 4, 5) +
         __builtin_shufflevector(first[0], first[1], 2, 3, 6, 7) +
         __builtin_shufflevector(second[0], second[1], 0, 1, 4, 5) +
         __builtin_shufflevector(second[0], second[1], 2, 3, 6, 7);
#endif
}

// A vector's worth of rows of A, at one step of the depth.
static inline vector rows_at(const real* a, int depth) {
#if REAL_BITS == 64
  return load(a);
#else
  return (vector){a[0], a[1], a[2 * depth], a[2 * depth + 1]};
#endif
}

static inline void add_tile(const real* a, const real* b, int depth, real alpha, real* c, int c_stride) {
  struct half_sums first = sum_half(a, b, depth), second = sum_half(a + LANES, b + LANES, depth);
  vector sums[2][COLUMN_VECTORS];
  UNROLLED for (int column = 0; column < 2; column++) {
    UNROLLED for (int i = 0; i < COLUMN_VECTORS; i++) {
      sums[column][i] = join_halves(&first.of[column][i * LANES / 2], &second.of[column][i * LANES / 2]);
    }
  }
  for (int step = depth & -LANES; step < depth; step++) {
    UNROLLED for (int i = 0; i < COLUMN_VECTORS; i++) {
      vector rows = rows_at(a + i * LANES * depth + 2 * step, depth);
      UNROLLED for (int column = 0; column < 2; column++) sums[column][i] += rows * b[2 * step + column];
    }
  }
  UNROLLED for (int column = 0; column < 2; column++) {
    UNROLLED for (int i = 0; i < COLUMN_VECTORS; i++) {
      real* place = c + column * c_stride + i * LANES;
      store(place, alpha * sums[column][i] + load(place));
    }
  }
}

__attribute__((noinline)) static void add_tiles(int rows, int columns, int depth, real alpha, const real* a,
                                                const real* b, real* c, int c_stride) {
  for (int first = 0; first < columns; first += CACHED_COLUMNS) {
    int end = columns - first < CACHED_COLUMNS ? columns : first + CACHED_COLUMNS;
    for (int row = 0; row < rows; row += TILE_ROWS) {
      for (int column = first; column < end; column += 2) {
        add_tile(a + row * depth, b + column * depth, depth, alpha, c + column * c_stride + row, c_stride);
      }
    }
  }
}

KERNEL(int, BLAS_NAME(gemm_kernel), original_product, int rows, int columns, int depth, real alpha, const real* a,
       const real* b, real* c, int c_stride) {
  if (rows < TILE_ROWS || depth < LANES) return original_product(rows, columns, depth, alpha, a, b, c, c_stride);
  int tiled_rows = rows & -TILE_ROWS, tiled_columns = columns & -2;
  add_tiles(tiled_rows, tiled_columns, depth, alpha, a, b, c, c_stride);
  if (tiled_columns < columns) {
    original_product(tiled_rows, 1, depth, alpha, a, b + tiled_columns * depth, c + tiled_columns * c_stride, c_stride);
  }
  if (tiled_rows < rows) {
    original_product(rows - tiled_rows, columns, depth, alpha, a + tiled_rows * depth, b, c + tiled_rows, c_stride);
  }
  return 0;
}
