# Fuzzing; see docs/testing.md.

.PHONY: fuzz fuzz-test libfuzzer

FUZZ := $(BUILD)/fuzz
FUZZ_TARGETS ?= chain expression memmap npy safetensors state
FUZZ_SECONDS ?= 60
FUZZ_COUNT ?= 2000
FUZZ_COMMON := $(BUILD)/obj/tests/fuzz/fuzz.o $(BUILD)/formats.a $(BUILD)/libtdchain.a
# tests/fuzz/fuzz.c caps these.
FUZZ_LIBS = $(TDC_LIBS) $(CLI_LIBS) $(foreach name,malloc calloc realloc aligned_alloc,-Wl,--wrap=$(name))

$(BUILD)/formats.a: $(filter $(BUILD)/obj/src/formats/%,$(CLI_OBJECTS))
	rm -f $@
	$(AR) rcs $@ $^

# ---- Seeds: a folder for each target ----

$(FUZZ)/seeds/memmap: tests/fixtures/formats/memmap/meta.json
	@rm -rf $@ && mkdir -p $@ && cp $< $@ && sed 's/"a b[^}]*},//' $< > $@/whole.json

$(FUZZ)/seeds/npy: tests/fixtures/formats/orders.npz
	@rm -rf $@ && python3 -m zipfile -e $< $@ && rm -r $@/a

$(FUZZ)/seeds/chain: tests/fuzz/chains.txt $(wildcard configs/*.yaml tests/conformance/*/chain.yaml)
	@rm -rf $@ && mkdir -p $@ && split -l 1 $< $@/
	@for file in $(filter %.yaml,$^); do cp $$file $@/$$(echo $$file | tr / -); done

$(FUZZ)/seeds/expression: tests/fuzz/expressions.txt
	@rm -rf $@ && mkdir -p $@ && split -l 1 $< $@/

$(FUZZ)/seeds/safetensors: $(wildcard tests/conformance/inputs/*.safetensors)
	@rm -rf $@ && mkdir -p $@ && cp $$(find $^ -size -16k) $@

$(FUZZ)/seeds/state: $(FUZZ)/state_seeds
	@rm -rf $@ && mkdir -p $@ && cd $@ && $(abspath $<)

$(FUZZ)/state_seeds: $(BUILD)/obj/tests/fuzz/state_seeds.o $(FUZZ_COMMON)
	@mkdir -p $(@D)
	$(LINK) $^ $(FUZZ_LIBS) -o $@

# ---- The same mutations every time, in any build ----

run-tests: fuzz-test
fuzz-test: $(FUZZ_TARGETS:%=fuzz-test/%)

$(FUZZ)/mutate-%: $(addprefix $(BUILD)/obj/tests/fuzz/,%.o mutate.o) $(FUZZ_COMMON)
	@mkdir -p $(@D)
	$(LINK) $^ $(FUZZ_LIBS) -o $@

fuzz-test/%: $(FUZZ)/mutate-% $(FUZZ)/seeds/%
	@LC_ALL=C; $< $(FUZZ_COUNT) $(FUZZ)/last-$* $(FUZZ)/seeds/$*/* || \
	    { echo "Fuzzing $* failed on the input in $(FUZZ)/last-$*" >&2; exit 1; }

# ---- libFuzzer, in a build of its own ----

fuzz:
	@$(PACKAGES_SH) install build sanitize
	@$(MAKE) --no-print-directory BUILD=$(BUILD)/libfuzzer CC=clang NVCC= \
	    SIMD_FLAGS='-fno-sanitize=fuzzer-no-link' \
	    CFLAGS='-O1 -g -fsanitize=fuzzer-no-link,address,undefined -fno-sanitize-recover=all' libfuzzer

libfuzzer: $(FUZZ_TARGETS:%=libfuzzer/%)

$(FUZZ)/libfuzzer-%: $(BUILD)/obj/tests/fuzz/%.o $(FUZZ_COMMON)
	@mkdir -p $(@D)
	$(LINK) -fsanitize=fuzzer $^ $(FUZZ_LIBS) -o $@

# The words that the manual gives for a target's language, and the edges of the number types.
WORDS_chain := docs/transforms.md docs/config.md
WORDS_expression := docs/expressions.md
$(FUZZ)/%.dict: tests/fuzz/words.txt $(WORDS_chain) $(WORDS_expression)
	@mkdir -p $(@D)
	@grep -ohE '(`|^## )[A-Za-z_][A-Za-z0-9_]*' /dev/null $(WORDS_$*) | tr -d '`# ' | cat - $< | \
	    tr ' ' '\n' | sort -u | sed 's/.*/"&"/' > $@

libfuzzer/%: $(FUZZ)/libfuzzer-% $(FUZZ)/seeds/% $(FUZZ)/%.dict
	@mkdir -p $(FUZZ)/corpus/$*
	$< -dict=$(FUZZ)/$*.dict -max_total_time=$(FUZZ_SECONDS) -timeout=20 -max_len=16384 -print_final_stats=1 \
	    -verbosity=0 -print_funcs=0 -artifact_prefix=$(FUZZ)/$*- $(FUZZ)/corpus/$* $(FUZZ)/seeds/$*
