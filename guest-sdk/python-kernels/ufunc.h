// What the kernels of numpy's ufuncs share.
#pragma once

#include "kernels.h"

// numpy calls a ufunc's loop with the first element of each input and of the output, and with their strides in bytes.
#define UFUNC(name) \
  KERNEL(void, NUMPY_NAME(name), original_##name, char** operands, const int* count, const int* strides, void* data)

// Whether it makes no difference to read several elements of an input before their results are written.
static inline bool can_read_ahead(const char* input, unsigned input_bytes, const char* output, unsigned output_bytes) {
  return (input == output && input_bytes == output_bytes) || are_apart(input, input_bytes, output, output_bytes);
}

// Whether the one input and the output are contiguous, and either the same or apart.
static inline bool is_plain_unary(char** operands, int count, const int* strides) {
  unsigned bytes = (unsigned)count * SIZE;
  return strides[0] == SIZE && strides[1] == SIZE && can_read_ahead(operands[0], bytes, operands[1], bytes);
}
