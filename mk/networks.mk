# Tests and timings of the transforms that run a model; see docs/networks.md. They take ONNX Runtime
# from its wheel, unless TDCHAIN_ONNXRUNTIME names another.

.PHONY: test-networks test-networks-c test-networks-abi test-networks-pretrained bench-networks

NETWORKS := $(BUILD)/networks
NETWORK_NEEDS := tests/networks/requirements.txt
PRETRAINED_NEEDS := tests/networks/requirements-pretrained.txt

# The tests' own use of the wheel sends no telemetry either.
networks_python = ORT_DISABLE_TELEMETRY=1 $(call with_package,$(1))
# $(call onnxruntime,FILE) is the library, as a word for the shell.
onnxruntime = "$${TDCHAIN_ONNXRUNTIME:-$$($(call python,$(1)) -BPc 'import runpy; \
    print(runpy.run_path("python/tdchain/_onnxruntime.py")["onnxruntime_library"]())')}"

$(NETWORKS)/tiny/ready: tests/networks/models.py | $(call venv,$(NETWORK_NEEDS))
	$(call python,$(NETWORK_NEEDS)) -B $< $(@D)
	@touch $@

$(NETWORKS)/batches: $(BUILD)/obj/tests/networks/batches.o $(SUPPORT_OBJECTS) $(BUILD)/libtdchain.a
	@mkdir -p $(@D)
	$(LINK) $^ $(TDC_LIBS) $(TEST_LIBS) -Wl,--wrap=tdc_model_run -o $@

$(NETWORKS)/cuda: $(EMU_OBJ)/tests/networks/cuda.c.o $(CUDA_TEST_SUPPORT:%=$(EMU_OBJ)/%.o) \
    $(SUPPORT_OBJECTS) $(EMU_OBJECTS)
	@mkdir -p $(@D)
	$(EMU_LINK) $^ $(EMU_LIBS) $(TEST_LIBS) -Wl,--wrap=tdc_model_run,--wrap=tdc_ort_load -o $@

test-networks-c: $(NETWORKS)/batches $(NETWORKS)/cuda $(NETWORKS)/tiny/ready
	@export TDCHAIN_ONNXRUNTIME=$(call onnxruntime,$(NETWORK_NEEDS)); \
	    cd $(NETWORKS)/tiny && ../batches && ../cuda

test-networks: IF_MISSING = install
test-networks: test-networks-c python $(BUILD)/tdchain $(CARTPOLE)
	$(call networks_python,$(NETWORK_NEEDS)) -m pytest -q -p no:cacheprovider tests/networks/tiny $(PYTEST_FLAGS)

# ONNXRUNTIME_INCLUDE is the folder that has onnxruntime_c_api.h.
test-networks-abi:
	$(CC) -std=c11 -fsyntax-only -Isrc $(ONNXRUNTIME_INCLUDE:%=-isystem %) tests/networks/abi.c
	@echo 'The declarations agree with the header.'

tidy/tests/networks/cuda.c: TDC_CPPFLAGS += $(EMU_CPPFLAGS)
tidy/tests/networks/abi.c:
	@echo "$@: skipped, as it has no code and needs ONNX Runtime's header"

# ---- With PyTorch, and weights from Hugging Face ----

EXPORT = $(call networks_python,$(PRETRAINED_NEEDS)) -m tdchain.export

$(NETWORKS)/resnet18.onnx: python/tdchain/export.py | python $(call venv,$(PRETRAINED_NEEDS))
	@mkdir -p $(@D)
	$(EXPORT) timm resnet18.a1_in1k -o $@

$(NETWORKS)/vit.onnx: python/tdchain/export.py | python $(call venv,$(PRETRAINED_NEEDS))
	@mkdir -p $(@D)
	$(EXPORT) transformers google/vit-base-patch16-224 -o $@

test-networks-pretrained: python $(NETWORKS)/resnet18.onnx $(NETWORKS)/vit.onnx
	$(call networks_python,$(PRETRAINED_NEEDS)) -m pytest -qs -p no:cacheprovider \
	    tests/networks/pretrained $(PYTEST_FLAGS)

bench-networks: python $(NETWORKS)/resnet18.onnx
	@$(call networks_python,$(PRETRAINED_NEEDS)) bench/networks.py $(NETWORKS)/resnet18.onnx $(BENCH_FLAGS)
