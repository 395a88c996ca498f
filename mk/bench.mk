# The speed comparisons; see bench/README.md.

.PHONY: bench bench-peers bench-atari bench-returns bench-all bench-all-files

# The yardstick has one compiler and one set of flags, whatever the library is built with.
$(BUILD)/bench/by_hand: bench/by_hand.c
	@mkdir -p $(@D)
	gcc -O3 -march=native -ffast-math $< -lm -o $@

$(BUILD)/bench/inputs/ready: bench/make_inputs.py | $(call venv,bench/requirements.txt)
	$(call python,bench/requirements.txt) $< $(@D)
	@touch $@

BENCH_FILES := $(BUILD)/tdchain $(BUILD)/bench/by_hand $(BUILD)/bench/inputs/ready
COMPARE = -B bench/compare.py --tool $(BUILD)/tdchain --by-hand $(BUILD)/bench/by_hand \
    --inputs $(BUILD)/bench/inputs $(BENCH_FLAGS)

bench: $(BENCH_FILES)
	@$(or $(PYTHON),python3) $(COMPARE)

bench-peers: $(BENCH_FILES) $(call venv,bench/requirements-peers.txt)
	@$(call python,bench/requirements-peers.txt) $(COMPARE) --peers

bench-returns: python $(call venv,tests/oracle/requirements.txt)
	@$(call with_package,tests/oracle/requirements.txt) bench/returns.py $(BENCH_FLAGS)

bench-atari: $(BUILD)/tdchain $(BUILD)/bench/inputs/ready $(call venv,bench/requirements-peers.txt)
	@$(call python,bench/requirements-peers.txt) -B bench/atari.py $< $(BUILD)/bench/inputs/atari.safetensors

# ---- The table of everything ----

TABLE_OBJECTS := $(patsubst %.c,$(BUILD)/obj/%.o,$(wildcard bench/all/*.c))

$(BUILD)/obj/bench/all/floor.o: override CFLAGS = -O3 -march=native

$(BUILD)/bench/all.so: $(TABLE_OBJECTS) $(BUILD)/libtdchain.so
	@mkdir -p $(@D)
	$(LINK) -shared $(TABLE_OBJECTS) -L$(BUILD) -ltdchain -Wl,-rpath,'$$ORIGIN/..' -o $@

bench-all-files: $(BUILD)/tdchain $(BUILD)/bench/all.so python

bench-all: bench-all-files $(call venv,tests/formats/requirements.txt)
	@$(call python,tests/formats/requirements.txt) -B bench/table.py --build $(BUILD) $(BENCH_FLAGS)
