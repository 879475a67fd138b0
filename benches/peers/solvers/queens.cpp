// Backtracking with bit masks.
static int placements(unsigned free, unsigned left, unsigned right) {
    if (!free) return 1;
    int count = 0;
    for (unsigned open = free & ~(left | right); open; open &= open - 1) {
        unsigned queen = open & -open;
        count += placements(free ^ queen, (left | queen) << 1, (right | queen) >> 1);
    }
    return count;
}

int main() {
    volatile int size = 14;
    printf("%d\n", placements((1u << size) - 1, 0, 0));
}
