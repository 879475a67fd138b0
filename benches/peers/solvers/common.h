// Each solver does a fixed amount of work, and prints a result that must be the same on both sides.
#include <bits/stdc++.h>
using namespace std;

// The standard distributions differ between libraries.
static uint64_t seed = 88172645463325252ULL;
static inline uint32_t next_bits() {
    seed ^= seed << 13, seed ^= seed >> 7, seed ^= seed << 17;
    return seed >> 32;
}
static inline int below(int bound) { return uint64_t(next_bits()) * bound >> 32; }
static inline double unit() { return next_bits() / 4294967296.0; }
