// Usage: planner INSTANCE
#include <cstdio>

#include "tour.h"

int main(int count, char** arguments) {
    FILE* file = count == 2 ? fopen(arguments[1], "r") : nullptr;
    int size = 0;
    if (!file || fscanf(file, "%d", &size) != 1) return fputs("usage: planner INSTANCE\n", stderr), 2;
    std::vector<Stop> stops(size);
    for (Stop& stop : stops) fscanf(file, "%lf %lf", &stop.x, &stop.y);
    for (int stop : plan(stops)) printf("%d\n", stop);
}
