# Long runs and races; see docs/testing.md.

.PHONY: soak test-races race-test

SOAK_STEPS ?= 1e8
RACE_RUNS ?= 10

$(BUILD)/soak: $(BUILD)/obj/tests/soak/soak.o $(SUPPORT_OBJECTS) $(BUILD)/libtdchain.a
	$(LINK) $^ $(TDC_LIBS) $(TEST_LIBS) -o $@

# What glibc caches for a thread would count as in use.
soak: $(BUILD)/soak
	GLIBC_TUNABLES=glibc.malloc.tcache_count=0 SOAK_STEPS=$(SOAK_STEPS) $<

test-races:
	@$(PACKAGES_SH) install build test sanitize
	+@$(MAKE) --no-print-directory BUILD=$(BUILD)/races CC=clang NVCC= SIMD_FLAGS= \
	    CFLAGS='-O1 -g -fsanitize=thread' race-test

race-test: $(BUILD)/tests/threads
	@for run in $$(seq $(RACE_RUNS)); do TSAN_OPTIONS=halt_on_error=1 $< || exit; done
