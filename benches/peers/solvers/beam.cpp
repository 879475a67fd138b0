// Beam search on the 15-puzzle, with sorting and a hash set.
static int misplacement(uint64_t board) {
    int sum = 0;
    for (int cell = 0; cell < 16; cell++)
        if (int tile = board >> 4 * cell & 15) sum += abs(tile / 4 - cell / 4) + abs(tile % 4 - cell % 4);
    return sum;
}

int main() {
    vector<tuple<int, uint64_t, int>> beam = {{0, 0x0123456789abcdefULL, 15}};
    unordered_set<uint64_t> seen;
    for (int depth = 0; depth < 120; depth++) {
        decltype(beam) next;
        for (auto [_, board, gap] : beam) {
            for (int from : {gap - 4, gap + 4, gap % 4 ? gap - 1 : -1, gap % 4 < 3 ? gap + 1 : -1}) {
                if (from < 0 || from > 15) continue;
                uint64_t tile = board >> 4 * from & 15, moved = board ^ tile << 4 * from ^ tile << 4 * gap;
                if (seen.insert(moved).second) next.push_back({misplacement(moved), moved, from});
            }
        }
        sort(next.begin(), next.end());
        next.resize(min<size_t>(next.size(), 3000));
        beam = next;
    }
    printf("%d %d\n", get<0>(beam[0]), int(seen.size()));
}
