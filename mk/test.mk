# The tests. EMULATOR is the command that runs a program built for another CPU.

.PHONY: test run-tests unit-test cli-test conformance-test test-oracle

# A second make, because the first has read its flags before the packages were there.
test:
	@$(PACKAGES_SH) install build formats test
	@$(MAKE) --no-print-directory run-tests
	@echo "All tests passed."

run-tests: all unit-test cli-test conformance-test cuda-test cuda-emu-test install-test

# ---- cmocka: one program for each tests/unit/*.c, with tests/support linked in ----

UNIT_TESTS := $(patsubst tests/unit/%.c,$(BUILD)/tests/%,$(wildcard tests/unit/*.c))
SUPPORT_OBJECTS := $(patsubst %.c,$(BUILD)/obj/%.o,$(wildcard tests/support/*.c))
# tests/support/allocations.c counts these, and makes them fail.
TEST_LIBS = $(foreach name,malloc calloc realloc aligned_alloc,-Wl,--wrap=$(name)) \
    $(shell pkg-config --libs cmocka 2>/dev/null)

$(BUILD)/obj/tests/%.o: TDC_CPPFLAGS += -Itests

$(BUILD)/tests/%: $(BUILD)/obj/tests/unit/%.o $(SUPPORT_OBJECTS) $(BUILD)/libtdchain.a
	@mkdir -p $(@D)
	$(LINK) $^ $(TDC_LIBS) $(TEST_LIBS) -o $@

$(BUILD)/tests/recording: TEST_LIBS += $(shell pkg-config --libs libzstd 2>/dev/null)

unit-test: $(UNIT_TESTS)
	@failed=0; for test in $^; do $(EMULATOR) $$test || failed=1; done; exit $$failed

# ---- The command, the example and the configs, as a user runs them ----

cli-test: $(BUILD)/tdchain $(EXAMPLES)
	TDCHAIN_BUILD=$(BUILD) python3 -B -m unittest discover -s tests/cli

# ---- Recorded and live comparisons with TorchRL; see tests/oracle/README.md ----

# $(call conformance,COMMAND) holds a command to the cases.
CASES ?= '*'
conformance = python3 -B tests/oracle/check.py --tool '$(EMULATOR) $(1)' tests/conformance $(CASES)

conformance-test: $(ISAS:%=conformance-test/%)
	$(call conformance,$(BUILD)/tdchain --threads 2)

conformance-test/%: $(BUILD)/tdchain
	@export TDCHAIN_ISA=$*; \
	if $(EMULATOR) $< check configs/classic-control.yaml tests/conformance/inputs/cartpole.safetensors \
	    2>&1 >/dev/null | grep -q TDCHAIN_ISA; then \
	    echo "Conformance on $*: skipped, as this CPU does not have it"; \
	else \
	    printf 'Conformance on $*: '; $(call conformance,$<); \
	fi

ORACLE_FLAGS ?= --count 200

test-oracle: $(BUILD)/tdchain $(call venv,tests/oracle/requirements.txt)
	$(call python,tests/oracle/requirements.txt) tests/oracle/random_chains.py $(ORACLE_FLAGS) \
	    --tool $< --tool 'env TDCHAIN_ISA=baseline $<' --tool '$< --threads 2'
	$(call python,tests/oracle/requirements.txt) tests/oracle/random_batches.py $(ORACLE_FLAGS) \
	    --tool $< --tool 'env TDCHAIN_ISA=baseline $<'

# ---- What `convert` writes, opened by the libraries whose formats they are ----

.PHONY: test-formats
test-formats: $(BUILD)/tdchain $(call venv,tests/formats/requirements.txt)
	TDCHAIN_BUILD=$(BUILD) $(call python,tests/formats/requirements.txt) -B -m unittest discover -s tests/formats
