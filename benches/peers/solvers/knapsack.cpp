// Dynamic programming over weights.
int main() {
    const int capacity = 100000 + below(10);
    vector<int> best(capacity + 1);
    for (int item = 0; item < 3000; item++) {
        int weight = 1 + below(1000), value = 1 + below(1000);
        for (int room = capacity; room >= weight; room--) best[room] = max(best[room], best[room - weight] + value);
    }
    printf("%d\n", best[capacity]);
}
