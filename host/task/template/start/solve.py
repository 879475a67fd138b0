"""Deals the jobs out in turn, and then tries random swaps between machines."""

import random

# Without --model, the tuner turns the constants that are marked like this.
TRIES = 20  # tune: 10..5000 log
LONGEST_FIRST = False  # tune: False | True

count, machines = map(int, input().split())
durations = list(map(int, input().split()))

order = sorted(range(count), key=lambda job: -durations[job]) if LONGEST_FIRST else range(count)
machine_of, loads = [0] * count, [0] * machines
for turn, job in enumerate(order):
    machine_of[job] = turn % machines
    loads[turn % machines] += durations[job]

for _ in range(TRIES):
    a, b = random.randrange(count), random.randrange(count)
    shift = durations[a] - durations[b]
    if 0 < shift < loads[machine_of[a]] - loads[machine_of[b]]:
        loads[machine_of[a]] -= shift
        loads[machine_of[b]] += shift
        machine_of[a], machine_of[b] = machine_of[b], machine_of[a]

print(*machine_of)
