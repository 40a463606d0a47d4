PG_CONFIG ?= pg_config

# These targets set the machine up first, so they must work before PostgreSQL is installed.
SCRIPTED = demo psql test bench sanitize test-install lint deb dist

ifneq ($(filter $(SCRIPTED),$(MAKECMDGOALS)),)

export PG_CONFIG
.PHONY: $(SCRIPTED)
$(SCRIPTED):
	@scripts/$@

else

EXTENSION = rollup
VERSION_OF_EXTENSION = $(shell sed -n "s/^default_version = '\(.*\)'/\1/p" rollup.control)
MAJOR := $(shell $(PG_CONFIG) --version | sed 's/^PostgreSQL \([0-9]*\).*/\1/')

# The flavours are for tests. Both leave out optimisation.
FLAGS_quick = -O0 -Wp,-U_FORTIFY_SOURCE
FLAGS_sanitize = $(FLAGS_quick) -D_GLIBCXX_ASSERTIONS -fsanitize=address,undefined -fno-sanitize-recover=all
$(if $(FLAVOUR),$(if $(FLAGS_$(FLAVOUR)),,$(error FLAVOUR is "$(FLAVOUR)", but must be quick, sanitize or empty)))
BUILD := build/pg$(MAJOR)$(FLAVOUR:%=-%)

MODULE_big = rollup
C_SOURCES := $(sort $(shell find src -name '*.c'))
# Each folder is compiled as one unit, which is far quicker. So two files of a folder cannot use the same private name.
UNITS := $(addsuffix folder,$(sort $(dir $(shell find src -name '*.cpp'))))
OBJS := $(patsubst %,$(BUILD)/%.o,$(UNITS) $(basename $(C_SOURCES)))
DATA_built = $(BUILD)/rollup--$(VERSION_OF_EXTENSION).sql
DATA = $(wildcard src/schema/versions/*.sql)
EXTRA_CLEAN = build

PG_CPPFLAGS = -Isrc -isystem $(includedir_server) -MMD -MP
PG_CFLAGS = -Wextra $(WERROR) -fvisibility=hidden
PG_CXXFLAGS = -std=c++20 -Wextra $(WERROR) -fvisibility=hidden -fvisibility-inlines-hidden
SHLIB_LINK = -lfmt -lstdc++

TEST_OUTPUT ?= $(BUILD)
LACKING_ICU = $(if $(filter no,$(with_icu)),$(shell grep -lE 'provider = icu|-x-icu' sql/*.sql))
REGRESS = $(sort $(notdir $(basename $(filter-out $(LACKING_ICU),$(wildcard sql/*.sql)))))
REGRESS_OPTS = --outputdir=$(TEST_OUTPUT)/regress --load-extension=rollup --encoding=UTF8 --no-locale
ISOLATION = $(sort $(notdir $(basename $(wildcard test/isolation/specs/*.spec))))
ISOLATION_OPTS = --inputdir=test/isolation --outputdir=$(TEST_OUTPUT)/isolation --load-extension=rollup

# PGXS would build bitcode without the flags above.
override with_llvm = no
PGXS := $(shell $(PG_CONFIG) --pgxs)
include $(PGXS)

# Some builds of PostgreSQL name compilers that only their build machine had.
ifeq ($(shell command -v $(firstword $(CXX))),)
CC = cc
CXX = c++
endif

# They may also pass flags that this compiler lacks, and include a header that newer C libraries have dropped.
override CFLAGS := $(filter-out -Wmissing-variable-declarations,$(CFLAGS))
override CXXFLAGS := $(filter-out -fexcess-precision=standard,$(CXXFLAGS))
override CPPFLAGS += -idirafter src/shim/missing

# Our own C++ is a small share of any statement's time, and full debug information doubles the build's.
override CXXFLAGS += -g1

# Last on the command line, after any -O of the server's.
override CPPFLAGS += $(FLAGS_$(FLAVOUR))
SHLIB_LINK += $(filter -fsanitize=%,$(FLAGS_$(FLAVOUR)))

$(BUILD)/%.o: %.c
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $(CPPFLAGS) -Wno-declaration-after-statement -c -o $@ $<

# The server's and the standard library's headers are most of each file, so they are compiled once.
prelude = $(BUILD)/$(if $(filter src/core/%,$*/),core/standard.h,pg/server.h)
.SECONDEXPANSION:

$(BUILD)/%/folder.o: $$(wildcard $$*/*.cpp) $$(prelude).gch
	@mkdir -p $(@D)
	printf '#include "%s"\n' $(patsubst src/%,%,$(sort $(wildcard $*/*.cpp))) > $(@:.o=.cpp)
	$(CXX) -include $(prelude) $(CXXFLAGS) $(CPPFLAGS) -c -o $@ $(@:.o=.cpp)

$(BUILD)/core/standard.h.gch $(BUILD)/pg/server.h.gch: $(BUILD)/%.gch: src/% src/core/standard.h
	@mkdir -p $(@D)
	$(CXX) $(CXXFLAGS) $(CPPFLAGS) -x c++-header -c -o $@ $<

$(DATA_built): $(sort $(wildcard src/schema/*.sql))
	@mkdir -p $(@D)
	cat $^ > $@

# Each server version and flavour has its own objects, but all share one rollup.so: link again after a switch.
$(shlib): build/linked-for
build/linked-for: FORCE
	@mkdir -p $(@D)
	@echo $(BUILD) | cmp -s - $@ || echo $(BUILD) > $@

objects: $(OBJS) $(DATA_built)

installcheck: name-skipped
name-skipped:
	@for file in $(if $(REGRESS),$(LACKING_ICU)); do echo "# skipped: $$file, since the server lacks ICU"; done

.PHONY: FORCE objects name-skipped
-include $(OBJS:.o=.d)

endif
