# The scripts whose functions go into the small Python's core. `cargo xtask cores` runs this in the sandbox. The
# benchmark's programs are left out, so that they show what a program that is new to the core pays.
set -e
python -c pass
python -u -c 'print(input())' <README.md
python xtask/training/everyday.py
python -c 'print([][0])' 2>/dev/null || true
cd tasks/circle-packing/start
python solve.py
