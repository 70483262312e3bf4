PYTHON ?= python3
EXTRAS ?= dev
BIN := .venv/bin
PIP := $(BIN)/python -m pip install --quiet --disable-pip-version-check
comma := ,
TOOLS := .venv/with-$(subst $(comma),-,$(EXTRAS))

.PHONY: install demo test lint proto benchmark constraints

install: .venv/installed

demo: .venv/installed
	$(BIN)/timberwatch demo

test: $(TOOLS)
	$(BIN)/python -m pytest --numprocesses 2 --dist worksteal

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
	$(BIN)/python -m benchmarks.aggregator
	$(BIN)/python -m benchmarks.fusion

constraints: $(TOOLS)
	$(BIN)/python -m pip freeze --exclude-editable | sed 's/+cpu$$//' > constraints.txt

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
