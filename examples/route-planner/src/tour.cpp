#include "tour.h"

#include <algorithm>
#include <cmath>
#include <numeric>

const int PASSES = 1;  // tune: 1..20
const int REACH = 5;   // tune: 2..200 log

// Reverses a stretch of the tour wherever that shortens it.
std::vector<int> plan(const std::vector<Stop>& stops) {
    int size = stops.size();
    std::vector<int> tour(size);
    std::iota(tour.begin(), tour.end(), 0);
    auto leg = [&](int from, int to) {
        Stop a = stops[tour[from]], b = stops[tour[to % size]];
        return std::hypot(a.x - b.x, a.y - b.y);
    };
    for (int pass = 0; pass < PASSES; pass++)
        for (int i = 0; i < size; i++)
            for (int j = i + 2; j < std::min(size, i + 1 + REACH); j++)
                if (leg(i, j) + leg(i + 1, j + 1) < leg(i, i + 1) + leg(j, j + 1))
                    std::reverse(tour.begin() + i + 1, tour.begin() + j + 1);
    return tour;
}
