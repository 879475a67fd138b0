# Kinds of assignment, their precedence, target-specific values, export and conditionals.
cat > Makefile <<'END'
late = $(word)
early := [$(word)]
word = now
word += and \
       then # the space before this comment stays
maybe ?= default
counted != echo 1; echo 2
override forced = file
export SHARED = $(maybe)
unexport HIDDEN
define two_lines
@echo first $1
echo second
endef
ifeq ($(maybe),default)
  branch = a
else ifdef forced
  branch = b
else
  branch = c
endif
.DEFAULT_GOAL := show
other: ; @echo wrong
show: flags += -g
show: private secret = s
%.o: flags += -c
flags = -O
show: part.o
	@echo '$(late)|$(early)|$(maybe)|$(counted)|$(forced)|$(branch)|$(flags)|$(secret)'
	@echo "$$SHARED|$$HIDDEN|$(origin maybe)|$(flavor early)|$(CC) $(CXX)"
	$(call two_lines,x)
part.o: ; @echo '$(flags)|$(secret)'
END
make
make maybe=given forced=lost
export HIDDEN=h maybe=outer
make -s
make -se
