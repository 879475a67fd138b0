// A travelling salesman's tour, by 2-opt moves.
int main() {
    const int n = 300, steps = 6000000;
    vector<array<double, 2>> tour(n);
    for (auto &city : tour) city = {unit(), unit()};
    auto distance = [&](int a, int b) {
        double x = tour[a][0] - tour[b][0], y = tour[a][1] - tour[b][1];
        return sqrt(x * x + y * y);
    };
    for (int step = 0; step < steps; step++) {
        double temperature = 0.05 * (steps - step) / steps;
        int a = below(n - 1), b = below(n - 1);
        if (a > b) swap(a, b);
        if (b - a < 2) continue;
        double change = distance(a, b) + distance(a + 1, b + 1) - distance(a, a + 1) - distance(b, b + 1);
        if (change < 0 || unit() < exp(-change / temperature)) reverse(tour.begin() + a + 1, tour.begin() + b + 1);
    }
    double length = 0;
    for (int city = 0; city < n; city++) length += distance(city, (city + 1) % n);
    printf("%.4f\n", length);
}
