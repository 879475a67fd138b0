# Functions on text and file names, and rules made by foreach, call and eval.
mkdir -p src/deep
touch src/b.c src/a.c src/.hidden.c src/deep/c.c src/a.h
cat > Makefile <<'END'
files := $(wildcard src/*.c src/*/?.[ch] missing.c)
comma := ,
reverse = $(if $1,$(call reverse,$(wordlist 2,99,$1)) $(firstword $1))
$(info $(files) | $(files:.c=.o) | $(files:src/%.c=%) | $(patsubst %.c,o/%.o,$(notdir $(files))))
$(info $(dir a/b c) $(suffix a.b/c d.e.f) $(basename a.b/c d.e.f) $(abspath /x/../y/./z))
$(info $(sort b a b) $(words a b) $(word 2,a b) $(lastword a b) $(join a b,1 2 3) [$(strip  a   b )])
$(info $(filter %.c x,a.c b.h x) $(filter-out %.c,a.c b.h) $(findstring b,abc) $(subst $(comma),+,a,b))
$(info $(addprefix -I,a b) $(addsuffix /,a b) $(or ,x) [$(and a,,b)] $(call reverse,1 2 3) $(value reverse))
$(info $(shell echo a; echo b; exit 3) $(.SHELLSTATUS) $(notdir $(realpath src/deep/..)))
$(file >list,one)
$(file >>list,two)
$(info $(file <list))
define program
all: $1
$1: ; @echo building $$@ with $2
endef
$(foreach name,x y,$(eval $(call program,$(name),lib$(name))))
END
make
printf '$(info caf\351)\nall: ; @:\n' > latin.mk
make -f latin.mk > bytes; wc -c < bytes
