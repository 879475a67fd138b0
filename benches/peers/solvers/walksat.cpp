// Local search on a random formula that cannot be satisfied.
int main() {
    const int variables = 5000, count = 25000;
    vector<array<int, 3>> clauses(count);
    vector<vector<int>> containing(2 * variables);
    vector<int> value(variables), true_literals(count), place(count), broken;
    for (int clause = 0; clause < count; clause++) {
        for (int &literal : clauses[clause]) {
            containing[literal = below(2 * variables)].push_back(clause);
            true_literals[clause] += literal % 2 == 0;
        }
        if (!true_literals[clause]) place[clause] = broken.size(), broken.push_back(clause);
    }
    for (int flip = 0; flip < 1500000; flip++) {
        auto &clause = clauses[broken[below(broken.size())]];
        int chosen = 0, least = INT_MAX;
        for (int literal : clause) {
            int breaks = 0;
            for (int other : containing[literal ^ 1]) breaks += true_literals[other] == 1;
            if (breaks < least) least = breaks, chosen = literal;
        }
        if (least > 0 && below(100) < 30) chosen = clause[below(3)];
        value[chosen / 2] ^= 1;
        for (int other : containing[chosen]) {
            if (true_literals[other]++) continue;
            place[broken.back()] = place[other], broken[place[other]] = broken.back();
            broken.pop_back();
        }
        for (int other : containing[chosen ^ 1])
            if (!--true_literals[other]) place[other] = broken.size(), broken.push_back(other);
    }
    printf("%d %d\n", int(broken.size()), accumulate(value.begin(), value.end(), 0));
}
