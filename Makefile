PYTHON ?= python3
EXTRAS ?= dev
BIN := .venv/bin
PIP := $(BIN)/python -m pip install --quiet --disable-pip-version-check
comma := ,
TOOLS := .venv/with-$(subst $(comma),-,$(EXTRAS))

.PHONY: install demo test lint proto benchmark constraints wheels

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

proto: $(TOOLS)
	$(BIN)/python -m grpc_tools.protoc -I. --python_out=. --pyi_out=. protocol/wire.proto

benchmark: $(TOOLS) .venv-peer/installed
	$(BIN)/python -m benchmarks.node --peer-python .venv-peer/bin/python
	$(BIN)/python -m benchmarks.line
	$(BIN)/python -m benchmarks.sorter
	$(BIN)/python -m benchmarks.sizes
	$(BIN)/python -m benchmarks.ingest
	$(BIN)/python -m benchmarks.aggregator
	$(BIN)/python -m benchmarks.fusion

constraints: $(TOOLS)
	$(BIN)/python -m pip freeze --exclude-editable | sed 's/+cpu$$//' > constraints.txt

# Fails unless every dependency has a wheel for a 64-bit Raspberry Pi OS (Bookworm, with glibc 2.36).
wheels: | $(BIN)/python
	$(PIP) --dry-run --ignore-installed --target .venv/aarch64 --only-binary :all: --python-version 3.11 \
		$(foreach minor,17 24 26 27 28 31 34 35 36,--platform manylinux_2_$(minor)_aarch64) \
		--platform manylinux2014_aarch64 --report .venv/aarch64.json -c constraints.txt .

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Timberwatch needs Python 3.11 or newer: make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv || { rm -rf .venv; exit 1; }

.venv/installed: pyproject.toml constraints.txt | $(BIN)/python
	$(PIP) -c constraints.txt -e .
	touch $@

$(TOOLS): pyproject.toml constraints.txt | $(BIN)/python
	$(PIP) -c constraints.txt -e '.[$(EXTRAS)]'
	touch $@ .venv/installed

# Ultralytics is AGPL, so the peer is timed from an environment of its own.
.venv-peer/installed:
	$(PYTHON) -m venv .venv-peer
	.venv-peer/bin/pip install --quiet torch==2.13.0 onnx onnxruntime opencv-python-headless matplotlib psutil pyyaml requests scipy
	.venv-peer/bin/pip install --quiet --no-deps openvino ultralytics torchvision
	touch $@
