// A dense linear system, by Gaussian elimination with pivoting.
int main() {
    const int n = 700 + below(2);
    double checksum = 0;
    for (int round = 0; round < 4; round++) {
        vector<vector<double>> rows(n, vector<double>(n + 1));
        for (auto &row : rows) generate(row.begin(), row.end(), unit);
        for (int column = 0; column < n; column++) {
            auto is_smaller = [&](auto &a, auto &b) { return fabs(a[column]) < fabs(b[column]); };
            swap(rows[column], *max_element(rows.begin() + column, rows.end(), is_smaller));
            for (int row = column + 1; row < n; row++) {
                double factor = rows[row][column] / rows[column][column];
                for (int at = column; at <= n; at++) rows[row][at] -= factor * rows[column][at];
            }
        }
        checksum += rows[n - 1][n] / rows[n - 1][n - 1];
    }
    printf("%.4f\n", checksum);
}
