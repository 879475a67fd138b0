// A five-point stencil.
int main() {
    const int side = 200 + below(2);
    vector<double> now(side * side), next(side * side);
    for (double &heat : now) heat = unit();
    for (int step = 0; step < 6000; step++) {
        for (int row = 1; row + 1 < side; row++)
            for (int at = row * side + 1; at + 1 < (row + 1) * side; at++)
                next[at] = 0.2 * (now[at] + now[at - 1] + now[at + 1] + now[at - side] + now[at + side]);
        swap(now, next);
    }
    printf("%.4f\n", accumulate(now.begin(), now.end(), 0.0));
}
