# The compiles whose functions go into clang's core, beside those of its set-up. `cargo xtask cores` runs this in the
# sandbox. The benchmark's solvers are left out, so that they show what a program that is new to the core pays.
set -e
for source in tasks/*/start/*.cpp benches/room/*/combined.cpp benches/room/{groundwater/restarts,lwe/bkz}.cpp; do
    c++ -O2 -std=c++20 -I benches/room "$source" -o /tmp/program
done
c++ -O2 -Wall examples/route-planner/src/*.cpp -o /tmp/program
c++ -O3 -Wall -Wextra tests/e2e/fixtures/contest_habits.cpp -o /tmp/program
c++ -std=c++20 -I benches/room benches/room/jobshop/tabu.cpp -o /tmp/program
cc -O2 tests/e2e/fixtures/files_and_clocks.c -o /tmp/program
echo '#include <vector>
int main() { std::vector<int> items; items.push_back("one"); return missing }' | c++ -x c++ - 2>/dev/null || true
