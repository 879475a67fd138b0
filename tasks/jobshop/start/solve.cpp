// Simulated annealing over the order of operations on each machine. A move swaps two neighbours on a critical path.
#include <bits/stdc++.h>
using namespace std;

const double START_TEMPERATURE = 2.0;  // tune: 0.5..200 log
const double END_TEMPERATURE = 0.5;    // tune: 0.1..20 log
const int RESTARTS = 8;                // tune: 1..32 log
const double BLOCK_END_BIAS = 0.0;     // tune: 0.0..0.95
const bool RESTART_FROM_BEST = false;  // tune: false | true
const double SECONDS = 0.45;

int jobs, machines, total;
vector<int> machine_of, duration;  // by operation, which is job * machines + step
mt19937 generator(1);

double uniform() { return generator() / 4294967296.0; }
double now() { return double(clock()) / CLOCKS_PER_SEC; }
int before_in_job(int op) { return op % machines ? op - 1 : -1; }
int after_in_job(int op) { return (op + 1) % machines ? op + 1 : -1; }

struct Schedule {
    vector<int> before, after;  // the neighbours on the machine, or -1
    vector<int> start;
    int makespan = 0;

    int end(int op) const { return op < 0 ? 0 : start[op] + duration[op]; }

    // Starts every operation as early as the orders allow.
    void place() {
        static vector<int> waiting(total), ready(total);
        int count = 0;
        for (int op = 0; op < total; op++) {
            waiting[op] = (before_in_job(op) >= 0) + (before[op] >= 0);
            if (!waiting[op]) ready[count++] = op;
        }
        makespan = 0;
        for (int at = 0; at < count; at++) {
            int op = ready[at];
            start[op] = max(end(before_in_job(op)), end(before[op]));
            makespan = max(makespan, end(op));
            for (int next : {after_in_job(op), after[op]})
                if (next >= 0 && --waiting[next] == 0) ready[count++] = next;
        }
    }

    void swap_with_next(int op) {
        int next = after[op], left = before[op], right = after[next];
        if (left >= 0) after[left] = next;
        if (right >= 0) before[right] = op;
        before[next] = left, after[next] = op, before[op] = next, after[op] = right;
    }

    // The operations of one critical path that are followed on it by their machine's next. Such a swap makes no cycle.
    vector<int> swappable() const {
        vector<int> found;
        int op = 0;
        while (end(op) != makespan) op++;
        while (start[op] > 0) {
            bool waits_for_machine = end(before[op]) == start[op];
            op = waits_for_machine ? before[op] : before_in_job(op);
            if (waits_for_machine) found.push_back(op);
        }
        return found;
    }
};

Schedule random_schedule() {
    Schedule schedule{vector<int>(total, -1), vector<int>(total, -1), vector<int>(total)};
    vector<int> turns(total), done(jobs), last(machines, -1);
    for (int at = 0; at < total; at++) turns[at] = at % jobs;
    shuffle(turns.begin(), turns.end(), generator);
    for (int job : turns) {
        int op = job * machines + done[job]++;
        int previous = exchange(last[machine_of[op]], op);
        schedule.before[op] = previous;
        if (previous >= 0) schedule.after[previous] = op;
    }
    schedule.place();
    return schedule;
}

void anneal(Schedule current, double deadline, Schedule& best) {
    double begin = now();
    vector<int> moves = current.swappable();
    for (double time = begin; time < deadline && !moves.empty(); time = now()) {
        int pick = generator() % moves.size(), op = moves[pick], next = current.after[op];
        // Only a swap at either end of a run on one machine can shorten the schedule at once.
        bool is_inner = pick > 0 && moves[pick - 1] == next && pick + 1 < int(moves.size()) &&
                        moves[pick + 1] == current.before[op];
        if (is_inner && uniform() < BLOCK_END_BIAS) continue;

        double progress = (time - begin) / (deadline - begin);
        double temperature = START_TEMPERATURE * pow(END_TEMPERATURE / START_TEMPERATURE, progress);
        int old_makespan = current.makespan;
        current.swap_with_next(op);
        current.place();
        if (uniform() < exp((old_makespan - current.makespan) / temperature)) {
            moves = current.swappable();
            if (current.makespan < best.makespan) best = current;
        } else {
            current.swap_with_next(next);
            current.makespan = old_makespan;
        }
    }
}

// The lines that hold only numbers, which leaves out titles, labels and comments.
vector<vector<long long>> read_rows() {
    vector<vector<long long>> rows;
    string text(istreambuf_iterator<char>(cin), {});
    replace(text.begin(), text.end(), '\r', '\n');
    istringstream lines(text);
    for (string line; getline(lines, line);) {
        line = line.substr(0, line.find('#'));
        if (line.find_first_not_of("0123456789 \t\f") != string::npos) continue;
        istringstream words(line);
        vector<long long> row(istream_iterator<long long>(words), {});
        if (!row.empty()) rows.push_back(row);
    }
    return rows;
}

void read_instance() {
    auto rows = read_rows();
    jobs = rows.at(0).at(0), machines = rows.at(0).at(1), total = jobs * machines;
    bool has_matrices = int(rows.at(1).size()) == machines;
    for (int job = 0; job < jobs; job++) {
        for (int step = 0; step < machines; step++) {
            machine_of.push_back(has_matrices ? rows.at(1 + jobs + job).at(step) : rows.at(1 + job).at(2 * step));
            duration.push_back(rows.at(1 + job).at(has_matrices ? step : 2 * step + 1));
        }
    }
    int first_machine = *min_element(machine_of.begin(), machine_of.end());
    for (int& machine : machine_of) machine -= first_machine;
}

int main() {
    read_instance();

    Schedule best = random_schedule();
    for (int round = 1; round <= RESTARTS; round++)
        anneal(RESTART_FROM_BEST ? best : random_schedule(), SECONDS * round / RESTARTS, best);

    for (int op = 0; op < total; op++) cout << best.start[op] << (after_in_job(op) < 0 ? '\n' : ' ');
}
