# The CUDA example, and the check for a machine with a GPU; see docs/cuda.md.

.PHONY: gpu-bundle gpu-check gpu-check-trial cuda-emu-example-test

CUDA_EXAMPLE := examples/cartpole-cuda
BENCH_INPUTS_GPU := $(BUILD)/bench/gpu-inputs

$(BENCH_INPUTS_GPU)/ready: bench/make_inputs.py | $(call venv,bench/requirements.txt)
	$(call python,bench/requirements.txt) $< $(@D) 0 1
	@touch $@

# $(call bundle,FOLDER) packs the prerequisites, with every shared library but the C library's own.
define bundle
rm -rf $(1) && mkdir -p $(1)/bin/tests $(1)/lib
cp $(filter $(addprefix %/,$(CUDA_TESTS)),$^) $(1)/bin/tests
cp $(filter-out %/ready $(addprefix %/,$(CUDA_TESTS)),$^) $(1)/bin
ldd $(filter-out %/ready,$^) | awk '$$3 ~ /^\// && $$1 !~ /^lib(c|m|dl|rt|pthread|resolv)\.so/ {print $$3}' \
    | sort -u | xargs -r cp -t $(1)/lib
cp -R --parents configs tests/conformance tests/oracle/check.py tests/cuda/cartpole.py \
    bench/workloads bench/peers.py bench/gpu_peers.py bench/timing.py $(1)
cp -R $(BENCH_INPUTS_GPU) $(1)/bench/inputs
cp tests/cuda/gpu_check.py $(1)
endef

ifneq ($(NVCC),)

$(BUILD)/obj/$(CUDA_EXAMPLE)/main.o $(BUILD)/obj/bench/gpu.o: TDC_CPPFLAGS = $(PUBLIC_CPPFLAGS) \
    $(CUDA_CPPFLAGS)
# A double's sine keeps a table in local memory, for huge angles.
$(BUILD)/obj/$(CUDA_EXAMPLE)/%.cu.o: PTXAS_WARNINGS := --warn-on-spills

$(BUILD)/$(CUDA_EXAMPLE): $(addprefix $(BUILD)/obj/$(CUDA_EXAMPLE)/,main.o kernels.cu.o)
$(BUILD)/bench/gpu: $(BUILD)/obj/bench/gpu.o
$(BUILD)/$(CUDA_EXAMPLE) $(BUILD)/bench/gpu: $(BUILD)/libtdchain.a
	@mkdir -p $(@D)
	$(LINK) $(filter %.o,$^) $(filter %.a,$^) $(TDC_LIBS) -o $@

examples run-tests: $(BUILD)/$(CUDA_EXAMPLE)
run-tests: $(BUILD)/bench/gpu

gpu-bundle: $(BUILD)/tdchain $(CUDA_TESTS:%=$(BUILD)/cuda-tests/%) $(BUILD)/$(CUDA_EXAMPLE) \
    $(CARTPOLE) $(BUILD)/bench/gpu $(BENCH_INPUTS_GPU)/ready
	@$(call bundle,$(BUILD)/gpu-bundle)
	@echo 'On a machine with a GPU, run gpu_check.py in $(BUILD)/gpu-bundle.'

else

gpu-bundle:
	@echo 'A check on a GPU needs nvcc, or a bundle that was made on a machine with it.' >&2
	@exit 1

endif

gpu-check: gpu-bundle
	$(or $(PYTHON),python3) $(BUILD)/gpu-bundle/gpu_check.py $(GPU_CHECK_FLAGS)

# ---- The same on the stand-in ----

$(EMU)/cartpole-cuda: $(addprefix $(EMU_OBJ)/$(CUDA_EXAMPLE)/,main.c.o kernels.cu.o)
$(EMU)/gpu: $(EMU_OBJ)/bench/gpu.c.o
$(EMU)/cartpole-cuda $(EMU)/gpu: $(EMU_OBJECTS)
	@mkdir -p $(@D)
	$(EMU_LINK) $^ $(EMU_LIBS) -o $@

cuda-emu: $(EMU)/cartpole-cuda $(EMU)/gpu
cuda-emu-test: cuda-emu-example-test

cuda-emu-example-test: $(CARTPOLE) $(EMU)/cartpole-cuda
	@python3 -B tests/cuda/cartpole.py $^

gpu-check-trial: $(EMU)/tdchain $(CUDA_TESTS:%=$(EMU)/tests/%) $(EMU)/cartpole-cuda $(CARTPOLE) \
    $(EMU)/gpu $(BENCH_INPUTS_GPU)/ready
	@$(call bundle,$(EMU)/bundle)
	@touch $(EMU)/bundle/stand-in
	$(or $(PYTHON),python3) $(EMU)/bundle/gpu_check.py --trial --stages conformance tests timings \
	    $(GPU_CHECK_FLAGS)

tidy/$(CUDA_EXAMPLE)/main.c tidy/bench/gpu.c: TDC_CPPFLAGS += $(EMU_CPPFLAGS)
