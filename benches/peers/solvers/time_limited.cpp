// Shortens a tour by 2-opt moves for half a second, and prints its length.
int main() {
    const int n = 10000;
    vector<complex<double>> tour(n);
    for (auto &city : tour) city = {unit(), unit()};
    auto distance = [&](int a, int b) { return sqrt(norm(tour[a] - tour[b % n])); };
    for (auto end = chrono::steady_clock::now() + 500ms; chrono::steady_clock::now() < end;) {
        for (int step = 0; step < 1000; step++) {
            int a = below(n), b = below(n);
            if (a < b && distance(a, b) + distance(a + 1, b + 1) < distance(a, a + 1) + distance(b, b + 1))
                reverse(tour.begin() + a + 1, tour.begin() + b + 1);
        }
    }
    double length = 0;
    for (int city = 0; city < n; city++) length += distance(city, city + 1);
    printf("%.6f", length);
}
