// Element-wise arithmetic and comparisons, where each input is contiguous or is one number.
#include "extremes.h"
#include "ufunc.h"

// A pass of a loop takes a block of each input.
#define BLOCK_VECTORS 8
#define BLOCK (BLOCK_VECTORS * LANES)

// A call of a ufunc, divided into whole blocks and a rest for the original.
struct division {
  // Where each input's first block is, and how many elements on the next one is.
  const real* inputs[2];
  int steps[2];
  char* rest[3];
  int rest_count;
  // An input that is one number is read from here, with a step of 0. So one loop serves for all shapes.
  vector repeated[2][BLOCK_VECTORS];
};

// Returns false if the original must do it all.
__attribute__((noinline)) static bool divide_call(struct division* division, char** operands, int count,
                                                  const int* strides, int input_count, int output_size) {
  if (strides[input_count] != output_size) return false;
  char* output = operands[input_count];
  int in_blocks = count & -BLOCK;
  for (int place = 0; place < input_count; place++) {
    const real* input = (const real*)operands[place];
    unsigned input_bytes = strides[place] == 0 ? SIZE : (unsigned)count * SIZE;
    if (!can_read_ahead(operands[place], input_bytes, output, (unsigned)count * output_size)) return false;
    if (strides[place] == 0) {
      UNROLLED for (int i = 0; i < BLOCK_VECTORS; i++) division->repeated[place][i] = broadcast(*input);
      input = (const real*)division->repeated[place];
    } else if (strides[place] != SIZE) {
      return false;
    }
    division->inputs[place] = input;
    division->steps[place] = strides[place] == 0 ? 0 : BLOCK;
    division->rest[place] = operands[place] + in_blocks * strides[place];
  }
  division->rest[input_count] = output + in_blocks * output_size;
  division->rest_count = count - in_blocks;
  return true;
}

// The body of a kernel. `do_block` is a statement that computes `output` from `left` and `right`.
#define FOR_EACH_BLOCK(name, input_count, output_type, do_block)                                                    \
  struct division division;                                                                                         \
  if (*count >= 2 * BLOCK && divide_call(&division, operands, *count, strides, input_count, sizeof(output_type))) { \
    const real *left = division.inputs[0], *right = division.inputs[input_count - 1];                               \
    int left_step = division.steps[0], right_step = division.steps[input_count - 1];                                \
    output_type *output = (output_type*)operands[input_count], *end = (output_type*)division.rest[input_count];     \
    do {                                                                                                            \
      do_block;                                                                                                     \
      left += left_step, right += right_step, output += BLOCK;                                                      \
    } while (output != end);                                                                                        \
    operands = division.rest;                                                                                       \
    count = &division.rest_count;                                                                                   \
  }                                                                                                                 \
  original_##name(operands, count, strides, data)

// `result` is an expression of the vector `a` and, with two inputs, of `b`.
#define MAP(name, input_count, result)                                           \
  FOR_EACH_BLOCK(                                                                \
      name, input_count, real, UNROLLED for (int i = 0; i < BLOCK; i += LANES) { \
        vector a = load(left + i);                                               \
        [[maybe_unused]] vector b = load(right + i);                             \
        store(output + i, result);                                               \
      })

UFUNC(add) { MAP(add, 2, a + b); }
UFUNC(subtract) { MAP(subtract, 2, a - b); }
UFUNC(multiply) { MAP(multiply, 2, a * b); }
UFUNC(divide) { MAP(divide, 2, a / b); }
UFUNC(square) { MAP(square, 1, a * a); }
UFUNC(sqrt) { MAP(sqrt, 1, __builtin_elementwise_sqrt(a)); }
UFUNC(negative) { MAP(negative, 1, -a); }
UFUNC(absolute) { MAP(absolute, 1, magnitude(a)); }
UFUNC(floor) { MAP(floor, 1, __builtin_elementwise_floor(a)); }
UFUNC(ceil) { MAP(ceil, 1, __builtin_elementwise_ceil(a)); }
UFUNC(rint) { MAP(rint, 1, __builtin_elementwise_rint(a)); }

// Whether numpy is folding a long contiguous array into one number that lies outside it.
static inline bool is_plain_reduction(char** operands, int count, const int* strides) {
  return strides[0] == 0 && strides[1] == SIZE && strides[2] == 0 && operands[0] == operands[2] &&
         count >= MIN_EXTREME_COUNT && are_apart(operands[1], (unsigned)count * SIZE, operands[2], SIZE);
}

// A reduction needs only the extreme of its array. Of two equal numbers or two NaNs, numpy takes the first.
#define EXTREME(name, direction, wins)                                                                 \
  UFUNC(name) {                                                                                        \
    if (is_plain_reduction(operands, *count, strides)) {                                               \
      real extreme = NUMPY_NAME(find_extreme)((const real*)operands[1], *count, direction);            \
      original_##name((char*[]){operands[0], (char*)&extreme, operands[2]}, &(int){1}, strides, data); \
      return;                                                                                          \
    }                                                                                                  \
    MAP(name, 2, choose((v128_t)((a wins b) | (a != a)), a, b));                                       \
  }

EXTREME(maximum, GREATEST, >=)
EXTREME(minimum, LEAST, <=)

// Writes a block's results of a comparison as bytes of 0 or 1.
static inline void store_booleans(bool* output, const v128_t masks[BLOCK_VECTORS]) {
  UNROLLED for (int first = 0; first < BLOCK; first += 16) {
    v128_t words[4];
    UNROLLED for (int i = 0; i < 4; i++) {
      // Both halves of a double's mask are the same, so narrowing a pair of masks gives a word for each.
      words[i] = SIZE == 8 ? wasm_i16x8_narrow_i32x4(masks[2 * i], masks[2 * i + 1]) : masks[first / 4 + i];
    }
    v128_t low = wasm_i16x8_narrow_i32x4(words[0], words[1]), high = wasm_i16x8_narrow_i32x4(words[2], words[3]);
    wasm_v128_store(output + first, wasm_i8x16_abs(wasm_i8x16_narrow_i16x8(low, high)));
  }
}

// `holds` is a comparison of the vector `a` and, with two inputs, of `b`.
#define TEST(name, input_count, holds)                     \
  FOR_EACH_BLOCK(name, input_count, bool, {                \
    v128_t masks[BLOCK_VECTORS];                           \
    UNROLLED for (int i = 0; i < BLOCK_VECTORS; i++) {     \
      vector a = load(left + i * LANES);                   \
      [[maybe_unused]] vector b = load(right + i * LANES); \
      masks[i] = (v128_t)(holds);                          \
    }                                                      \
    store_booleans(output, masks);                         \
  })

UFUNC(less) { TEST(less, 2, a < b); }
UFUNC(less_equal) { TEST(less_equal, 2, a <= b); }
UFUNC(greater) { TEST(greater, 2, a > b); }
UFUNC(greater_equal) { TEST(greater_equal, 2, a >= b); }
UFUNC(equal) { TEST(equal, 2, a == b); }
UFUNC(not_equal) { TEST(not_equal, 2, a != b); }
UFUNC(isnan) { TEST(isnan, 1, a != a); }

// `np.clip`, with one number for each bound.
UFUNC(clip) {
  int in_blocks = *count & -BLOCK;
  unsigned bytes = (unsigned)*count * SIZE;
  const real *input = (const real*)operands[0], *low = (const real*)operands[1], *high = (const real*)operands[2];
  real* output = (real*)operands[3];
  bool suits = in_blocks > 0 && strides[0] == SIZE && strides[1] == 0 && strides[2] == 0 && strides[3] == SIZE &&
               *low == *low && *high == *high && can_read_ahead(operands[0], bytes, operands[3], bytes) &&
               are_apart(low, SIZE, output, bytes) && are_apart(high, SIZE, output, bytes);
  if (!suits) {
    original_clip(operands, count, strides, data);
    return;
  }
  vector lows = broadcast(*low), highs = broadcast(*high);
  for (const real* end = input + in_blocks; input != end; input += BLOCK, output += BLOCK) {
    UNROLLED for (int i = 0; i < BLOCK; i += LANES) {
      store(output + i, lesser_of(greater_of(load(input + i), lows), highs));
    }
  }
  original_clip((char*[]){(char*)input, operands[1], operands[2], (char*)output}, &(int){*count - in_blocks}, strides,
                data);
}
