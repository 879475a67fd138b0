# Messages and exit codes when a recipe fails or a makefile is wrong.
try() { make "$@" 2> errors; echo "exit $?"; cat errors; }
try
try -f absent.mk
cat > Makefile <<'END'
.DELETE_ON_ERROR:
all: bad good
bad:
	-@exit 4
	echo half > $@; exit 3
good: ; @echo good
needy: absent
loop: loop2
loop2: loop
stop: ; @echo $(warning careful)$(error no $@)
END
try; try -k; try needy; try loop; try stop; try -i; cat bad
printf 'all:\n        echo spaces\n' > Makefile; try
printf 'A = $(A) x\nall: ; @echo $(A)\n' > Makefile; try
printf 'ifdef A\n' > Makefile; try
printf 'include absent.mk\n' > Makefile; try
printf 'a: ; @echo 1\na: ; @echo 2\n' > Makefile; try
printf '.ONESHELL:\n.SILENT:\na:\n\tx=kept\n\techo $$x\n' > Makefile; try
make --no-such-option 2> errors; echo "exit $?"
