# make              the command and the libraries, in build/
# make install      into PREFIX, under DESTDIR; uninstall undoes it, and dist makes an archive
# make demo         install what is missing, then run a simulator and replay its recording
# make test         install what is missing, then run every test that needs no PyTorch
# make test-python  test the Python package; test-python-all adds PyTorch, JAX, MuJoCo and Atari
# make test-networks test the transforms that run a model; docs/networks.md has its other targets
# make ppo          train CartPole with PyTorch, then run the policy from C
# make test-oracle  compare random chains with TorchRL
# make test-arm     cross-compile for aarch64, and run the tests under qemu-user
# make test-races   test the threads under ThreadSanitizer; soak runs a hundred million steps
# make bench        compare speed with hand-written C; bench-peers adds TorchRL, JAX and others
# make bench-all    time every transform and operation beside the memory floor and a peer
# make bench-python time steps and whole environments through Python
# make bench-micro  time tensors and keys beside PyTorch; test-interop checks DLPack against it
# make bench-driver time CartPole through the driver beside the bare simulator
# make gpu-check    test and time on a GPU; gpu-bundle packs that for another machine
# make bench-record time recording CartPole beside writing as many bytes to a file
# make fuzz         fuzz the parsers with libFuzzer, each for FUZZ_SECONDS
# make docs         rewrite docs/transforms.md from the tables of the transforms
# make lint         clang-format, clang-tidy, ruff and mypy
#
# CC, CPPFLAGS, CFLAGS and LDFLAGS are honoured. BUILD=dir builds elsewhere, NVCC= builds without
# CUDA, and WERROR=1 makes warnings errors. PYTHON=path stands in for the Python environments that
# test-python, test-oracle, bench and lint make in build/.

BUILD ?= build
CFLAGS ?= -O2 -g
VERSION := $(shell sed -n 's/^\#define TDC_VERSION "\(.*\)"/\1/p' include/tdchain/base.h)
ABI := 0

.DEFAULT_GOAL := all
.DELETE_ON_ERROR:
.SECONDARY:
.PHONY: all clean

include mk/flags.mk
include mk/library.mk
include mk/cli.mk
include mk/setup.mk
include mk/demo.mk
include mk/test.mk
include mk/wide.mk
include mk/arm.mk
include mk/soak.mk
include mk/cuda.mk
include mk/gpu.mk
include mk/install.mk
include mk/bench.mk
include mk/micro.mk
include mk/mpi.mk
include mk/python.mk
include mk/networks.mk
include mk/ppo.mk
include mk/fuzz.mk
include mk/docs.mk
include mk/lint.mk

all: $(BUILD)/tdchain $(BUILD)/libtdchain.a $(BUILD)/libtdchain.so

clean:
	rm -rf $(BUILD)

-include $(shell find $(BUILD)/obj -name '*.d' 2>/dev/null)
