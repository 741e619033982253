# Each target sets up what it needs in .venv. `make help` lists them.
PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
INSTALL := $(BIN)/pip install --quiet --constraint constraints.txt $(PIP_ARGS)
# Where there is no GPU, PyTorch comes from this index, without CUDA's gigabytes. Empty skips that.
TORCH_CPU_INDEX ?= https://download.pytorch.org/whl/cpu
TORCH_CPU_TIMEOUT ?= 5
PAPER ?= outputs/paper
CURVES ?= outputs/curves
TARGET ?= de
SEEDS ?= 0,1,2
SWEEP := $(BIN)/python -m xlsp.train -m launcher=joblib
CURVE_POINTS := data.target=$(TARGET) data.shots=25,50,100,200,600 seed=$(SEEDS)

.PHONY: help run test lint format bench paper curves
help: ## list the targets
	@grep -E '^[a-z]+:.*##' Makefile | sed -E 's/:.*## /\t/'

run: $(VENV)/.base ## train on the built-in sample, and parse a few questions
	run=outputs/sample_$$(date +%Y-%m-%d_%H-%M-%S)_$$$$ && \
	$(BIN)/python -m xlsp.train data=sample hydra.run.dir=$$run && \
	$(BIN)/python -m xlsp.predict $$run --draw "What is the capital of Tasmania?" \
		"Which rivers don't run through Queensland?" "How many people live in the largest state?"

test: $(VENV)/.dev ## run the tests; those on the real data need XLSP_DATA or an earlier download
	$(BIN)/python -m pytest -n auto --maxprocesses 4 --dist worksteal $(ARGS)

lint: $(VENV)/.dev ## check style, types and the direction of imports
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

format: $(VENV)/.dev ## fix what ruff can
	$(BIN)/ruff format .
	$(BIN)/ruff check --fix .

bench: $(VENV)/.serve ## measure speed and memory; ARGS=--json for JSON
	$(BIN)/python -m xlsp.bench $(ARGS)

paper: $(VENV)/.paper ## choose ranks on held-out data, then make the paper's tables and figure
	$(SWEEP) hydra.sweep.dir=$(PAPER)/dev lang=en,th,de,el,zh,id,sv,fa rank=10,20,30 fold=0
	$(BIN)/python -m xlsp.report $(PAPER)/dev
	-$(SWEEP) hydra.sweep.dir=$(PAPER)/generative model=generative lang=en,th,de,el,zh,id,sv,fa seed=$(SEEDS)
	-while read lang rank; do \
		$(SWEEP) hydra.sweep.dir=$(PAPER)/$$lang lang=$$lang J=null,0,1,2 rank=0,$$rank seed=$(SEEDS) </dev/null \
		|| [ $$? = 1 ] || exit; \
	done < $(PAPER)/dev/report/ranks.txt
	$(BIN)/python -m xlsp.report $(PAPER)

curves: $(VENV)/.curves ## plot learning curves for the language TARGET, alone and with transfer
	-$(SWEEP) hydra.sweep.dir=$(CURVES)/single model=paper,best lang=$(TARGET) rank=0,null $(CURVE_POINTS)
	-$(SWEEP) hydra.sweep.dir=$(CURVES)/joint model=paper,best lang=all $(CURVE_POINTS)
	-$(SWEEP) hydra.sweep.dir=$(CURVES)/encoder model=multilingual lang=en $(CURVE_POINTS)
	$(BIN)/python -m xlsp.report $(CURVES)

$(BIN)/pip:
	$(PYTHON) -m venv $(VENV)

# If this installs nothing, the default build is installed with the other dependencies.
$(VENV)/.torch: constraints.txt | $(BIN)/pip
	@if [ -n "$(TORCH_CPU_INDEX)" ] && ! nvidia-smi --list-gpus >/dev/null 2>&1; then \
		echo "No GPU: installing PyTorch from $(TORCH_CPU_INDEX)"; \
		$(INSTALL) --no-deps --retries 0 --timeout $(TORCH_CPU_TIMEOUT) --index-url $(TORCH_CPU_INDEX) torch \
			2>$@.log || echo "The CPU build is unavailable (see $@.log): using the default build"; \
	fi
	@touch $@

$(VENV)/.base: pyproject.toml | $(VENV)/.torch
	$(INSTALL) --editable .
	touch $@

$(VENV)/.serve: pyproject.toml | $(VENV)/.torch
	$(INSTALL) --editable '.[serve]'
	touch $@ $(VENV)/.base

$(VENV)/.paper: pyproject.toml | $(VENV)/.torch
	$(INSTALL) --editable '.[joblib,report]'
	touch $@ $(VENV)/.base

$(VENV)/.curves: pyproject.toml | $(VENV)/.torch
	$(INSTALL) --editable '.[encoder,joblib,report]'
	touch $@ $(VENV)/.base $(VENV)/.paper

$(VENV)/.dev: pyproject.toml | $(VENV)/.torch
	$(INSTALL) --editable '.[dev]'
	touch $@ $(VENV)/.base $(VENV)/.serve $(VENV)/.paper $(VENV)/.curves
