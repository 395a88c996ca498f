# The static and the shared library.

LIB_SOURCES := $(filter-out src/cli/% src/formats/%,$(wildcard src/*/*.c)) $(wildcard src/kernels/cpu/*.c)
LIB_OBJECTS := $(LIB_SOURCES:%.c=$(BUILD)/obj/%.o)

# The kernel bodies are compiled once for each instruction set.
ISAS := baseline $(if $(findstring x86_64,$(shell $(CC) -dumpmachine)),avx2 avx512)
ISA_FLAGS_avx2 := -mavx2 -mfma -mf16c
ISA_FLAGS_avx512 := -mf16c -mavx512f -mavx512bw -mavx512dq -mavx512vl -mprefer-vector-width=512
SIMD_FLAGS ?= -O3 -fno-math-errno -fno-trapping-math
SIMD_SOURCES := $(wildcard src/kernels/cpu/simd/*.c)

define isa_rules
LIB_OBJECTS += $(SIMD_SOURCES:%.c=$(BUILD)/obj/%.$(1).o)
$(BUILD)/obj/%.$(1).o: %.c
	@mkdir -p $$(@D)
	$$(COMPILE) $$(SIMD_FLAGS) $$(ISA_FLAGS_$(1)) -DTDC_ISA=$(1) -c $$< -o $$@
endef
$(foreach isa,$(ISAS),$(eval $(call isa_rules,$(isa))))

$(BUILD)/obj/%.o: %.c
	@mkdir -p $(@D)
	$(COMPILE) -c $< -o $@

$(BUILD)/libtdchain.a: $(LIB_OBJECTS)
	rm -f $@
	$(AR) rcs $@ $^

$(BUILD)/libtdchain.so.$(ABI): $(LIB_OBJECTS)
	$(LINK) -shared -Wl,-soname,$(@F) $^ $(TDC_LIBS) -o $@

$(BUILD)/libtdchain.so: $(BUILD)/libtdchain.so.$(ABI)
	ln -sf $(<F) $@
