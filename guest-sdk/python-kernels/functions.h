// What the kernels of `exp`, `log`, `sin` and `cos` share. In each lane, they make the steps of the C library.
#pragma once

#include "ufunc.h"

typedef double doubles __attribute__((vector_size(16), aligned(8)));
typedef uint64_t bits __attribute__((vector_size(16)));

// How many elements the original takes on when a number is outside a kernel's range, since more such may follow.
#define DETOUR 8

// `compute` replaces a vector by its results, or returns false if a lane is outside its range.
#define FUNCTION(name, set_up, compute)                                                       \
  UFUNC(name) {                                                                               \
    if (*count < DETOUR || !is_plain_unary(operands, *count, strides)) {                      \
      original_##name(operands, count, strides, data);                                        \
      return;                                                                                 \
    }                                                                                         \
    real *input = (real*)operands[0], *output = (real*)operands[1];                           \
    for (int left = *count; left > 0;) {                                                      \
      set_up;                                                                                 \
      for (; left >= LANES; left -= LANES, input += LANES, output += LANES) {                 \
        vector value = load(input);                                                           \
        if (!(compute)) break;                                                                \
        store(output, value);                                                                 \
      }                                                                                       \
      int detour = left < DETOUR ? left : DETOUR;                                             \
      original_##name((char*[]){(char*)input, (char*)output}, &(int){detour}, strides, data); \
      left -= detour, input += detour, output += detour;                                      \
    }                                                                                         \
  }

#define ALL(comparison) wasm_i32x4_all_true((v128_t)(comparison))

// Adding this rounds a number to an integer, which the lowest bits of the sum then hold.
#define ROUNDER 0x1.8p52

struct columns {
  doubles first, second;
};

// Gathers a row of two numbers for each lane.
static inline struct columns look_up(const doubles* table, int first_row, int second_row) {
  doubles first = table[first_row], second = table[second_row];
  return (struct columns){__builtin_shufflevector(first, second, 0, 2), __builtin_shufflevector(first, second, 1, 3)};
}
