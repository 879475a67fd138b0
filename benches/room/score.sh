#!/bin/sh
# Scores the model-written programs of this folder, for the table in docs/internals/measurements.md.
# usage: benches/room/score.sh [TASK | TASK/PROGRAM]...
# FORKFLUSH names the program, and STORE a store that keeps results between calls.
set -eu
export FORKFLUSH_SECRET="${FORKFLUSH_SECRET:-none}"
cd "$(dirname "$0")"
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

[ $# -gt 0 ] || set -- */
for wanted; do
    task=${wanted%%/*}
    [ -d "$wanted" ] && programs=$(ls "$task"/*.cpp "$task"/*.py 2>/dev/null || true) || programs=$(ls "$wanted".*)
    for program in $programs; do
        # These two are imported by the others.
        case $program in vliw/graph.py | vliw/backend.py) continue ;; esac
        rm -rf "$scratch/solution"
        cp -r "$task" "$scratch/solution"
        cp common.h "$scratch/solution"
        [ "$task" = tiny-classifier ] && name=train || name=solve
        cp "$program" "$scratch/solution/$name.${program##*.}"
        echo "== $program"
        "${FORKFLUSH:-forkflush}" score "$task" "$scratch/solution" --store "${STORE:-$scratch/store}" || true
    done
done
