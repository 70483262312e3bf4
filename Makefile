# LiteRT has no build for Python 3.15.
PYTHON ?= python$(shell cat .python-version)
EXTRAS ?= dev
BIN := .venv/bin
PIP := $(BIN)/python -m pip install --quiet --disable-pip-version-check
comma := ,
TOOLS := .venv/with-$(subst $(comma),-,$(EXTRAS))

.PHONY: install demo test lint docs proto benchmark constraints wheels

install: .venv/installed

demo: .venv/installed
	$(BIN)/timberwatch demo

# Many tests wait for processes, so three workers keep two cores busy.
test: $(TOOLS)
	$(BIN)/python -m pytest --numprocesses 3 --dist worksteal

# mypy reads the training libraries' types, so this takes EXTRAS=dev,train.
lint: $(TOOLS)
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: $(TOOLS)
	$(BIN)/python -m docs.references

proto: $(TOOLS)
	$(BIN)/python -m grpc_tools.protoc -I. --python_out=. --pyi_out=. protocol/wire.proto

# The training rows take EXTRAS=dev,train. ROWS="mqtt pages" picks some.
benchmark: $(TOOLS) .venv-peer/installed
	$(BIN)/python -m benchmarks $(ROWS)

constraints: $(TOOLS)
	$(BIN)/python -m pip freeze --exclude-editable | sed -E 's/\+cpu$$//; /^(cuda-|nvidia-|triton=)/d' > constraints.txt

# Fails unless every dependency has a wheel for a 64-bit Raspberry Pi OS (Bookworm or later, with glibc 2.36).
wheels: | $(BIN)/python
	$(PIP) --dry-run --ignore-installed --target .venv/aarch64 --only-binary :all: --python-version 3.14 \
		$(foreach minor,17 24 26 27 28 31 34 35 36,--platform manylinux_2_$(minor)_aarch64) \
		--platform manylinux2014_aarch64 --report .venv/aarch64.json -c constraints.txt .

$(BIN)/python:
	@$(PYTHON) -c '' || { echo "Timberwatch needs Python $$(cat .python-version). docs/installing.md says how to get it."; exit 1; }
	$(PYTHON) -m venv .venv || { rm -rf .venv; exit 1; }

.venv/installed: pyproject.toml constraints.txt | $(BIN)/python
	$(PIP) -c constraints.txt -e .
	touch $@

$(TOOLS): pyproject.toml constraints.txt | $(BIN)/python
	$(PIP) -c constraints.txt -e '.[$(EXTRAS)]'
	$(if $(findstring train,$(EXTRAS)),$(PIP) -c constraints.txt --no-deps --group converter)
	touch $@ .venv/installed

# Ultralytics is AGPL, so the peer is timed from an environment of its own.
.venv-peer/installed:
	$(PYTHON) -m venv .venv-peer
	.venv-peer/bin/pip install --quiet torch onnx onnxruntime opencv-python-headless matplotlib psutil pyyaml requests scipy
	.venv-peer/bin/pip install --quiet --no-deps openvino ultralytics torchvision
	touch $@
