// `&` and `|` of contiguous arrays of booleans, in which any byte but 0 is true.
#include "ufunc.h"

// They are the same for either size of float, so they are compiled once.
#if REAL_BITS == 64

typedef uint8_t bytes __attribute__((vector_size(16), aligned(1), may_alias));

static inline bool is_plain_binary(char** operands, int count, const int* strides) {
  return strides[0] == 1 && strides[1] == 1 && strides[2] == 1 &&
         can_read_ahead(operands[0], count, operands[2], count) &&
         can_read_ahead(operands[1], count, operands[2], count);
}

#define LOGICAL(name, operator)                                                                                   \
  KERNEL(void, BOOL_##name, original_##name, char** operands, const int* count, const int* strides, void* data) { \
    int done = is_plain_binary(operands, *count, strides) ? *count & -16 : 0;                                     \
    char *left = operands[0], *right = operands[1], *output = operands[2];                                        \
    for (char* end = output + done; output != end; left += 16, right += 16, output += 16) {                       \
      *(bytes*)output = (bytes)((*(bytes*)left != 0) operator (*(bytes*)right != 0)) & 1;                          \
    }                                                                                                             \
    original_##name((char*[]){left, right, output}, &(int){*count - done}, strides, data);                        \
  }

LOGICAL(logical_and, &)
LOGICAL(logical_or, |)

#endif
