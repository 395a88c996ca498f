# The tdchain command.

.PHONY: formats-setting

# Formats that need a library are left out where it is missing, or where FORMAT_PACKAGES omits it.
NEEDS_libzip := npz.c npz_write.c
NEEDS_libdeflate := $(NEEDS_libzip)
NEEDS_hdf5 := h5.c hdf5.c minari.c
NEEDS_libjpeg := jpeg.c
OPTIONAL_PACKAGES := libzip libdeflate hdf5 libjpeg libzstd libpng
FORMAT_PACKAGES := $(foreach name,$(OPTIONAL_PACKAGES),$(shell pkg-config --exists $(name) 2>/dev/null && echo $(name)))
LEFT_OUT := $(foreach name,$(filter-out $(FORMAT_PACKAGES),$(OPTIONAL_PACKAGES)),$(NEEDS_$(name)))
format_flags = $(if $(strip $(FORMAT_PACKAGES)),$(shell pkg-config $(1) $(FORMAT_PACKAGES)))
FORMAT_CPPFLAGS := $(FORMAT_PACKAGES:%=-DWITH_%) $(patsubst -I%,-isystem %,$(call format_flags,--cflags))
CLI_LIBS := $(call format_flags,--libs)

CLI_SOURCES := $(filter-out $(LEFT_OUT:%=src/formats/%),$(wildcard src/cli/*.c src/cli/*/*.c src/formats/*.c))
CLI_OBJECTS := $(CLI_SOURCES:%.c=$(BUILD)/obj/%.o)

# Front ends see the public headers alone.
CLI_CPPFLAGS = $(PUBLIC_CPPFLAGS) $(FORMAT_CPPFLAGS) $(shell pkg-config --cflags jansson 2>/dev/null)
$(CLI_OBJECTS): TDC_CPPFLAGS = $(CLI_CPPFLAGS)
tidy/src/cli/% tidy/src/formats/%: TDC_CPPFLAGS = $(CLI_CPPFLAGS)

# The objects that stand in for missing libraries are rebuilt when a library comes or goes.
$(BUILD)/obj/src/formats/optional.o $(BUILD)/obj/src/formats/recording.o \
    $(BUILD)/obj/src/cli/draw/picture.o: $(BUILD)/formats-in-use
$(BUILD)/formats-in-use: formats-setting
	@mkdir -p $(@D)
	@echo '$(FORMAT_PACKAGES)' | cmp -s - $@ || { echo '$(FORMAT_PACKAGES)' > $@; \
	    $(PACKAGES_SH) check formats || echo 'Building without the formats that need them.' >&2; }

$(BUILD)/tdchain: $(CLI_OBJECTS) $(BUILD)/libtdchain.a
	$(LINK) $^ $(TDC_LIBS) $(CLI_LIBS) -o $@

# For the rows of bench-all that time files and commands.
$(BUILD)/bench/commands.so: $(BUILD)/obj/bench/commands.o $(filter-out %/main.o,$(CLI_OBJECTS)) $(BUILD)/libtdchain.so
	@mkdir -p $(@D)
	$(LINK) -shared $(filter %.o,$^) -L$(BUILD) -ltdchain -Wl,-rpath,'$$ORIGIN/..' $(TDC_LIBS) $(CLI_LIBS) -o $@

bench-all-files: $(BUILD)/bench/commands.so $(BUILD)/examples/cartpole
