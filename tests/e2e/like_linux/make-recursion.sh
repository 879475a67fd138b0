# Included files that are remade, and what a make passes on to the makes that it starts.
mkdir lib
echo 1 > version
cat > Makefile <<'END'
include config.mk
-include optional.mk
export NAME = top
all:
	@echo version $(VERSION), restarts $(MAKE_RESTARTS), read $(MAKEFILE_LIST)
	@$(MAKE) -C lib
	@cd lib && $(MAKE) --no-print-directory NAME=inner
config.mk: version
	echo "VERSION = $$(cat $<)" > $@
END
cat > lib/Makefile <<'END'
all: ; @echo 'level $(MAKELEVEL) in $(notdir $(CURDIR)): $(NAME) $(MODE)'
fail: ; @exit 7
END
make 'MODE=two words'
make -s -j4
make -C lib fail 2> errors; echo "exit $?"; cat errors
printf 'all:\n\t+@echo forced\n\ttouch never\n' | make -n -f -
ls
