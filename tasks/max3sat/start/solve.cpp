// WalkSAT: pick a false clause, and flip the variable of it that does the least harm, or sometimes any.
#include <cstdio>
#include <vector>

const double NOISE = 0.6;               // tune: 0.0..0.8
const double FINAL_NOISE = 0.6;         // tune: 0.0..0.8
const double MENDING_WEIGHT = 0.0;      // tune: 0.0..1.5
const int TABU_FLIPS = 0;               // tune: 0..30
const bool START_BY_MAJORITY = false;   // tune: false | true
const int FLIPS = 200000;

using List = std::vector<int>;
int variables, clause_count, false_count;
// A literal is 2 * variable + the value that makes it true.
std::vector<List> clauses, clauses_with;
List value, true_literals, false_clauses, place_among_false, last_flip;

unsigned next_random() {
    static unsigned long long state = 1;
    state = state * 6364136223846793005ULL + 1442695040888963407ULL;
    return state >> 32;
}

void read_formula() {
    char line[4096];
    while (fgets(line, sizeof line, stdin) && sscanf(line, " p cnf %d %d", &variables, &clause_count) != 2) {}
    clauses.resize(clause_count), clauses_with.resize(2 * variables);
    for (int clause = 0, number; clause < clause_count && !feof(stdin);) {
        if (scanf("%d", &number) != 1) scanf("%*[^\n]");
        else if (number == 0) clause++;
        else {
            int literal = number > 0 ? 2 * number - 1 : -2 * number - 2;
            clauses[clause].push_back(literal), clauses_with[literal].push_back(clause);
        }
    }
}

void mark_false(int clause) { false_clauses[place_among_false[clause] = false_count++] = clause; }

void mark_true(int clause) {
    int last = false_clauses[--false_count];
    false_clauses[place_among_false[last] = place_among_false[clause]] = last;
}

double harm_of_making_true(int literal) {
    int broken = 0, mended = 0;
    for (int clause : clauses_with[literal ^ 1]) broken += true_literals[clause] == 1;
    for (int clause : clauses_with[literal]) mended += true_literals[clause] == 0;
    return broken - MENDING_WEIGHT * mended;
}

void make_true(int literal) {
    value[literal / 2] = literal % 2;
    for (int clause : clauses_with[literal])
        if (true_literals[clause]++ == 0) mark_true(clause);
    for (int clause : clauses_with[literal ^ 1])
        if (--true_literals[clause] == 0) mark_false(clause);
}

int main() {
    read_formula();
    value = last_flip = List(variables);
    true_literals = false_clauses = place_among_false = List(clause_count);
    for (int variable = 0; variable < variables; variable++) {
        bool majority = clauses_with[2 * variable + 1].size() > clauses_with[2 * variable].size();
        value[variable] = START_BY_MAJORITY ? majority : next_random() % 2;
        for (int clause : clauses_with[2 * variable + value[variable]]) true_literals[clause]++;
    }
    for (int clause = 0; clause < clause_count; clause++)
        if (true_literals[clause] == 0 && !clauses[clause].empty()) mark_false(clause);

    List best = value, flipped_since_best;
    for (int flip = 1, fewest_false = false_count; flip <= FLIPS && false_count > 0; flip++) {
        const List& clause = clauses[false_clauses[next_random() % false_count]];
        int chosen = clause[next_random() % clause.size()];
        if (next_random() / 4294967296.0 >= NOISE + (FINAL_NOISE - NOISE) * flip / FLIPS) {
            double least = 1e9;
            for (int literal : clause)
                if (flip - last_flip[literal / 2] > TABU_FLIPS)
                    if (double harm = harm_of_making_true(literal); harm < least) least = harm, chosen = literal;
        }
        make_true(chosen);
        last_flip[chosen / 2] = flip;
        flipped_since_best.push_back(chosen / 2);
        if (false_count < fewest_false) {
            fewest_false = false_count;
            for (int variable : flipped_since_best) best[variable] = value[variable];
            flipped_since_best.clear();
        }
    }
    for (int bit : best) puts(bit ? "1" : "0");
}
