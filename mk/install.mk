# Installing, and the source archive. DESTDIR only prefixes the paths that files are copied to.

.PHONY: install uninstall dist install-test install-test-this-build

PREFIX ?= /usr/local
BINDIR ?= $(PREFIX)/bin
INCLUDEDIR ?= $(PREFIX)/include
LIBDIR ?= $(PREFIX)/lib
DATADIR ?= $(PREFIX)/share

HEADERS := $(wildcard include/tdchain/*.h)
CONFIGS := $(wildcard configs/*.yaml)
CMAKE_FILES := tdchainConfig.cmake tdchainConfigVersion.cmake
LIB_FILES := libtdchain.a libtdchain.so libtdchain.so.$(ABI) libtdchain.so.$(VERSION) \
    pkgconfig/tdchain.pc $(CMAKE_FILES:%=cmake/tdchain/%)

# $(call configure,NAME,FOLDER) fills in each @VARIABLE@ of mk/install/NAME.in.
PRIVATE_LIBS = $(CUDA_LIBS) -ldl -lm -pthread
sed_literal = $(subst |,\|,$(subst &,\&,$(strip $(1))))
configure = sed $(foreach name,VERSION ABI PREFIX INCLUDEDIR LIBDIR PACKAGES PRIVATE_LIBS TDC_LIBS, \
    -e 's|@$(name)@|$(call sed_literal,$($(name)))|g') mk/install/$(1).in > '$(2)/$(1)' && \
    chmod 644 '$(2)/$(1)'

bin_dir = $(DESTDIR)$(BINDIR)
include_dir = $(DESTDIR)$(INCLUDEDIR)/tdchain
lib_dir = $(DESTDIR)$(LIBDIR)
data_dir = $(DESTDIR)$(DATADIR)/tdchain

MANUAL_man = man/man1/tdchain.1
MANUAL_bash = bash-completion/completions/tdchain
MANUAL_zsh = zsh/site-functions/_tdchain
MANUALS := man bash zsh
manual_path = '$(DESTDIR)$(DATADIR)/$(MANUAL_$(1))'

$(BUILD)/manual/%: $(BUILD)/tdchain
	@mkdir -p $(@D)
	$< manual $* > $@

install: all $(MANUALS:%=$(BUILD)/manual/%)
	$(if $(filter /%,$(firstword $(PREFIX)/)),,$(error PREFIX must be an absolute path, not $(PREFIX)))
	install -d '$(bin_dir)' '$(include_dir)' '$(lib_dir)/pkgconfig' '$(lib_dir)/cmake/tdchain' \
	    '$(data_dir)/configs'
	install -m 755 $(BUILD)/tdchain '$(bin_dir)'
	$(foreach kind,$(MANUALS),install -D -m 644 $(BUILD)/manual/$(kind) $(call manual_path,$(kind)) &&) true
	install -m 644 $(HEADERS) '$(include_dir)'
	install -m 644 $(CONFIGS) '$(data_dir)/configs'
	install -m 644 LICENSE '$(data_dir)'
	install -m 644 $(BUILD)/libtdchain.a '$(lib_dir)'
	install -m 755 $(BUILD)/libtdchain.so.$(ABI) '$(lib_dir)/libtdchain.so.$(VERSION)'
	ln -sf libtdchain.so.$(VERSION) '$(lib_dir)/libtdchain.so.$(ABI)'
	ln -sf libtdchain.so.$(ABI) '$(lib_dir)/libtdchain.so'
	@$(call configure,tdchain.pc,$(lib_dir)/pkgconfig)
	@$(foreach file,$(CMAKE_FILES),$(call configure,$(file),$(lib_dir)/cmake/tdchain) &&) true

# Our own folders stay if someone has put a file there.
uninstall:
	rm -f '$(bin_dir)/tdchain' $(foreach file,$(notdir $(HEADERS)),'$(include_dir)/$(file)') \
	    $(foreach kind,$(MANUALS),$(call manual_path,$(kind))) \
	    $(foreach file,$(LIB_FILES),'$(lib_dir)/$(file)') \
	    $(foreach file,LICENSE $(CONFIGS),'$(data_dir)/$(file)')
	@rmdir '$(include_dir)' '$(lib_dir)/cmake/tdchain' '$(data_dir)/configs' '$(data_dir)' \
	    2>/dev/null || true

dist:
	@mkdir -p $(BUILD)
	git archive --prefix=tdchain-$(VERSION)/ -o $(BUILD)/tdchain-$(VERSION).tar.gz HEAD

# ---- An installed copy, as a program outside the tree finds it ----

install-test-this-build: all
	+@MAKE='$(MAKE)' CC='$(CC)' CXX='$(CXX)' CFLAGS='$(CFLAGS)' tests/install/run.sh
	@echo 'The installed library works$(if $(NVCC), with, without) CUDA linked in.'

# Without CUDA only one object differs, so the second build starts from a copy of the others.
install-test: install-test-this-build
ifneq ($(NVCC),)
	@rm -rf $(BUILD)/without-cuda && mkdir -p $(BUILD)/without-cuda/obj
	@cp -pR $(BUILD)/obj/src $(BUILD)/without-cuda/obj && rm $(BUILD)/without-cuda/$(CHOOSER)
	@$(MAKE) --silent BUILD=$(BUILD)/without-cuda NVCC= install-test
endif
