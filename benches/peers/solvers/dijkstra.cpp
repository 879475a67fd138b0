// Shortest paths on a grid, with a priority queue.
int main() {
    const int side = 500, n = side * side;
    vector<vector<pair<int, int>>> edges(n);
    for (int from = 0; from < n; from++)
        for (int step : {1, -1, side, -side}) edges[from].push_back({(from + step + n) % n, 1 + below(100)});
    long long total = 0;
    for (int round = 0; round < 6; round++) {
        vector<long long> distance(n, LLONG_MAX);
        priority_queue<pair<long long, int>, vector<pair<long long, int>>, greater<>> open;
        int start = below(n);
        for (open.push({distance[start] = 0, start}); !open.empty();) {
            auto [reached, from] = open.top();
            open.pop();
            if (reached > distance[from]) continue;
            total += reached;
            for (auto [to, length] : edges[from])
                if (reached + length < distance[to]) open.push({distance[to] = reached + length, to});
        }
    }
    printf("%lld\n", total);
}
