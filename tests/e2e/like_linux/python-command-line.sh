# Each way to name a program, and the options that change what it sees. -B makes sure of the whole Python.
show='import sys; print(__name__, sys.argv, sys.path[0].removeprefix("/workspace").rpartition("/")[2])'
mkdir app; echo "$show" | tee app/__main__.py > tool.py
python3 -Bc "$show" -c x
python3 -B -W ignore -X utf8 -c"$show" a
python3 -Bm json.tool <<< '[1]'
python3 -Bmjson.tool --compact <<< '[1, 2]'
python3 -B -- app 1
python3 -B -m zipapp app && python3 app.pyz 2
echo "$show" | python3 - 3
echo "$show" | python3
printf 'not Python\nprint("second line", __import__("sys")._getframe().f_lineno)\n' > skip.py; python3 -x skip.py
python3 -c 'import py_compile; py_compile.compile("tool.py", "app/compiled.pyc")'; python3 app/compiled.pyc
for option in -I -P; do python3 $option -c 'import tool' 2>/dev/null; echo "$option $?"; done
PYTHONOPTIMIZE=1 python3 -E -c 'print(__debug__)'
python3 -S -c 'import sys; print("site" in sys.modules)'
python3 -W error -c 'import warnings; warnings.warn("w")' 2>&1 | tail -n 1
echo 'print(x + 1)' | python3 -i -c 'x = 1; raise SystemExit(3)' 2>/dev/null; echo "inspected $?"
for program in 'exit(3)' 'exit("why")' '1/0' '(' 'raise KeyboardInterrupt' 'import os; os.abort()'; do
    python3 -B -c "$program" 2>/dev/null; echo "$program: $?"
done
python3 -B -c 'import atexit; atexit.register(print, "at exit"); print("before"); raise KeyboardInterrupt' | cat
python3 -B -c 'import subprocess; print(subprocess.call(["python3", "-Bc", "raise KeyboardInterrupt"]))'
for args in 'missing.py' '-m missing' '-Z' '-c'; do python3 $args 2>/dev/null; echo "$args: $?"; done
python3 -B -c '1/0' 2>&1
