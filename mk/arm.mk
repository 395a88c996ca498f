# The tests for aarch64, cross-compiled on Debian and run by qemu-user; see docs/testing.md.

.PHONY: test-arm

ARM := $(BUILD)/arm
ARM_ROOT := $(abspath $(ARM))/sysroot
ARM_LIBS := $(ARM_ROOT)/usr/lib/aarch64-linux-gnu

$(ARM)/sysroot/ready: mk/sysroot.sh
	$< $(@D) arm64 libyaml-dev libyaml-0-2 libjansson-dev libjansson4 libcmocka-dev libcmocka0 \
	    libzstd-dev libzstd1 uthash-dev
	@touch $@

test-arm: $(ARM)/sysroot/ready
	@$(PACKAGES_SH) install arm
	+@PKG_CONFIG_SYSROOT_DIR=$(ARM_ROOT) PKG_CONFIG_LIBDIR=$(ARM_LIBS)/pkgconfig \
	    $(MAKE) --no-print-directory BUILD=$(ARM) CC=aarch64-linux-gnu-gcc AR=aarch64-linux-gnu-ar NVCC= \
	    CPPFLAGS='-isystem $(ARM_ROOT)/usr/include' \
	    EMULATOR='qemu-aarch64 -L /usr/aarch64-linux-gnu -E LD_LIBRARY_PATH=$(ARM_LIBS)' \
	    unit-test conformance-test
