# Tensors and dictionaries beside PyTorch and tensordict; see docs/dictionary.md.

.PHONY: bench-micro test-interop

TORCH_VENV := $(call venv,tests/oracle/requirements.txt)
TORCH_PYTHON := $(call python,tests/oracle/requirements.txt)

$(BUILD)/bench/loops.so: bench/micro/loops.c $(BUILD)/libtdchain.so
	@mkdir -p $(@D)
	$(COMPILE) -shared $< $(LDFLAGS) -L$(BUILD) -ltdchain -Wl,-rpath,'$$ORIGIN/..' -o $@

$(BUILD)/bench/for_blob.so: bench/micro/for_blob.cpp | $(TORCH_VENV)
	@mkdir -p $(@D)
	torch=$$($(TORCH_PYTHON) -c 'import torch; print(torch.__path__[0])') && \
	$(CXX) -std=c++20 -O2 -shared -fPIC -isystem $$torch/include $< -L$$torch/lib -ltorch_cpu -lc10 \
	    -Wl,-rpath,$$torch/lib -o $@

bench-micro: $(BUILD)/bench/loops.so $(BUILD)/bench/for_blob.so
	@PYTHONPATH=bench $(TORCH_PYTHON) -B bench/micro/micro.py $^

test-interop: $(BUILD)/libtdchain.so $(TORCH_VENV)
	TDCHAIN_BUILD=$(BUILD) $(TORCH_PYTHON) -B -m unittest discover -s tests/interop
