#pragma once
#include <vector>

struct Stop {
    double x, y;
};

// The order in which to visit the stops.
std::vector<int> plan(const std::vector<Stop>& stops);
