# Each kind of rule, automatic variables, and what a changed file rebuilds.
mkdir src
echo one > src/a.txt; echo two > src/b.txt; echo three > c.in; echo x > head; echo y > g.raw
cat > Makefile <<'END'
VPATH = src
PARTS := out/a.up out/b.up
.SUFFIXES: .in .res
.PHONY: all clean
all: joined c.res g.done log
joined: $(PARTS) head
	@echo "$@: first $<, all $^, newer $?"
	cat $^ > $@
$(PARTS): out/%.up: %.txt | out
	@echo "stem $* in $(@D) as $(@F), after $|"
	tr a-z A-Z < $< > $@
out: ; mkdir $@
.in.res:
	cp $< $@
%.half: %.raw ; cp $< $@
%.done: %.half ; cp $< $@
log:: head ; @echo first > $@
log:: c.in ; @echo second >> $@
clean: ; $(RM) -r out joined
END
make; cat joined log
make; make joined; make -q joined; echo "question $?"
touch -t 202001010000 out/b.up
make -q joined; echo "question $?"
make -n; make; make -B c.res; make -W head -n joined
make clean
cat > more.mk <<'END'
.SECONDEXPANSION:
tool_parts = left right
tool: $$($$@_parts) ; @echo $@ from $^
left right &: ; @echo once; touch left right
%.x: ; @echo general $*
sub/%.x: ; @echo specific $*
.DEFAULT: ; @echo fallback $@
END
make -f more.mk tool sub/a.x other/a.x unknown
