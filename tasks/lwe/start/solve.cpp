// (SCALE * s, -e, EMBEDDING) is a short vector of a lattice that the equations give. LLL may bring it to the front.
#include <algorithm>
#include <cmath>
#include <cstdio>
#include <ctime>

const double DELTA = 0.6;               // tune: 0.5..0.99
const double EQUATIONS_PER_ENTRY = 0.6; // tune: 0.5..1.6
const int SCALE = 1;                    // tune: 1..6
const int EMBEDDING = 1;                // tune: 1..6
const double SECONDS = 0.04;
const int LARGEST_TRIED = 36;

const int MOST = 128;
int n, m, q, size, equations[4 * MOST][MOST];
// Gram-Schmidt: the coefficients, and the squared lengths.
double basis[MOST][MOST], mu[MOST][MOST], length[MOST];

void orthogonalise(int k) {
    double along[MOST];
    for (int j = 0; j <= k; j++) {
        along[j] = 0;
        for (int at = 0; at < size; at++) along[j] += basis[k][at] * basis[j][at];
        for (int i = 0; i < j; i++) along[j] -= mu[j][i] * along[i];
        if (j < k) mu[k][j] = along[j] / length[j];
    }
    length[k] = along[k];
}

void shorten(int k) {
    for (int j = k - 1; j >= 0; j--)
        if (double times = std::rint(mu[k][j])) {
            for (int at = 0; at < size; at++) basis[k][at] -= times * basis[j][at];
            for (int i = 0; i < j; i++) mu[k][i] -= times * mu[j][i];
            mu[k][j] -= times;
        }
}

void reduce() {
    for (int k = 0; k < size && clock() < SECONDS * CLOCKS_PER_SEC;) {
        orthogonalise(k), shorten(k);
        if (k == 0 || length[k] >= (DELTA - mu[k][k - 1] * mu[k][k - 1]) * length[k - 1]) k++;
        else std::swap(basis[k], basis[k - 1]), k--;
    }
}

bool holds_secret(const double* row) {
    return std::abs(row[size - 1]) == EMBEDDING && std::all_of(row, row + n, [](double x) { return std::abs(x) <= SCALE; });
}

int main() {
    scanf("%d %d %d %*f", &n, &m, &q);
    const double* found = nullptr;
    if (n <= LARGEST_TRIED) {
        int used = std::min(m, int(EQUATIONS_PER_ENTRY * n));
        size = n + used + 1;
        for (int i = 0; i < used; i++) {
            for (int j = 0; j <= n; j++) scanf("%d", &equations[i][j]);
            basis[i][n + i] = q;
            for (int j = 0; j < n; j++) basis[used + j][n + i] = equations[i][j];
            basis[size - 1][n + i] = -equations[i][n];
        }
        for (int j = 0; j < n; j++) basis[used + j][j] = SCALE;
        basis[size - 1][size - 1] = EMBEDDING;
        reduce();
        for (int k = 0; k < size && !found; k++)
            if (holds_secret(basis[k])) found = basis[k];
    }
    for (int j = 0; j < n; j++) printf("%d\n", found ? int(found[j]) / SCALE * (found[size - 1] > 0 ? 1 : -1) : 0);
}
