# The Python package; see docs/python.md. `make python` lays it out in $(BUILD)/python, and setup.py
# has this file build the extension.

.PHONY: python test-python test-python-all bench-python

EXTENSION := $(BUILD)/python/tdchain/_core.abi3.so
EXTENSION_OBJECTS := $(patsubst %.c,$(BUILD)/obj/%.o,$(wildcard python/ext/*.c))
PYTHON_MODULES := $(addprefix $(BUILD)/,$(wildcard python/tdchain/*.py* python/tdchain/py.typed))
PYTHON_NEEDS := tests/python/requirements.txt

# $(call python_includes,INTERPRETER). What is built with them runs on any Python from 3.11 on.
python_includes = $(shell $(1) -c 'import numpy, shlex, sysconfig; \
    print(*("-isystem " + shlex.quote(p) for p in (sysconfig.get_path("include"), numpy.get_include())))')
PYTHON_CPPFLAGS = $(call python_includes,$(call python,$(PYTHON_NEEDS)))

$(EXTENSION_OBJECTS): TDC_CPPFLAGS = $(PUBLIC_CPPFLAGS) $(PYTHON_CPPFLAGS)
$(EXTENSION_OBJECTS): | $(BUILD)/python/headers.found
$(BUILD)/python/headers.found: | $(call venv,$(PYTHON_NEEDS))
	@CC='$(CC)' CPPFLAGS="$(CPPFLAGS) $(PYTHON_CPPFLAGS)" mk/packages.sh $(IF_MISSING) python
	@mkdir -p $(@D) && touch $@

# pip only names a missing package, and the targets of a checkout install it.
IF_MISSING = check
test-python test-python-all bench-python: IF_MISSING = install

$(EXTENSION): $(EXTENSION_OBJECTS) $(BUILD)/libtdchain.a
	@mkdir -p $(@D)
	$(LINK) -shared -Wl,--exclude-libs,ALL $^ $(TDC_LIBS) -o $@

$(PYTHON_MODULES): $(BUILD)/%: %
	@mkdir -p $(@D) && cp $< $@

python: $(EXTENSION) $(PYTHON_MODULES)

# ---- Tests. Those that need PyTorch, JAX, MuJoCo or Atari games skip unless these are there. ----

# $(call with_package,FILE) is an interpreter that has the package and the requirements in FILE.
with_package = TDCHAIN_BUILD=$(BUILD) PYTHONPATH=$(abspath $(BUILD))/python $(call python,$(1)) -B
PYTHON_ALL := tests/python/requirements-all.txt
PYTEST = -m pytest -q -p no:cacheprovider tests/python $(PYTEST_FLAGS)

test-python: python $(BUILD)/tdchain $(CARTPOLE).so
	+$(call with_package,$(PYTHON_NEEDS)) $(PYTEST)

test-python-all: python $(BUILD)/tdchain $(CARTPOLE).so $(call venv,$(PYTHON_ALL))
	+$(call with_package,$(PYTHON_ALL)) $(PYTEST)

bench-python: python $(BENCH_FILES) $(CARTPOLE).so $(call venv,$(PYTHON_ALL))
	@$(call with_package,$(PYTHON_ALL)) bench/python_steps.py --tool $(BUILD)/tdchain \
	    --inputs $(BUILD)/bench/inputs $(BENCH_FLAGS)
	@$(call with_package,$(PYTHON_ALL)) bench/python_envs.py $(CARTPOLE).so
