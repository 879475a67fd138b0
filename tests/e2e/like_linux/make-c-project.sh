# The built-in rules build a C program, and rebuild only what is out of date.
printf 'int twice(int);\n' > twice.h
printf '#include "twice.h"\nint twice(int x) { return 2 * x; }\n' > twice.c
printf '#include <stdio.h>\n#include "twice.h"\nint main(void) { printf("%%d\\n", twice(N)); }\n' > main.c
cat > Makefile <<'END'
CFLAGS = -O1
CPPFLAGS = -DN=21
LDLIBS = -lm
main: main.o twice.o
main.o twice.o: twice.h
run: main ; ./main
END
make run
make
touch -t 202001010000 twice.o
make run
touch solo.cpp
make -n solo solo.o
make -r solo 2> errors; echo "exit $?"; cat errors
