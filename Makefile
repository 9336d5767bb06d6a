# `make demo` and `make test` set up $(VENV) by themselves. PYTHON= and VENV= override the choices.
VENV ?= .venv

# Python 3.7 is the last with TensorFlow 1.15, which has no wheels for Arm.
PYTHON ?= $(shell \
	for python in python3.7 "$$(pyenv root 2>/dev/null || echo ~/.pyenv)"/versions/3.7*/bin/python; do \
		"$$python" -c 'import platform, sys; sys.exit(platform.machine() != "x86_64")' 2>/dev/null \
			&& echo "$$python" && exit; \
	done; echo python3)

BIN := $(VENV)/bin
REPRODUCE_PYTHON := $(if $(filter command line,$(origin PYTHON)),$(PYTHON),python3)
REPRODUCE_VENV := $(if $(filter command line,$(origin VENV)),$(VENV),.venv-tf2)

.PHONY: demo test lint reproduce benchmark setup

demo: setup
	$(BIN)/python eval.py --test_data_path=demo_images --output_dir=output/demo

test: setup
	$(BIN)/python -m pytest

# On TensorFlow 2, which trains several times faster on a CPU. FLAGS= go to each stage of training.
reproduce:
	@test -n "$(DATA)" || { echo "usage: make reproduce DATA=FOLDER_OF_THE_ICDAR_2015_DOWNLOAD" >&2; exit 2; }
	$(MAKE) setup PYTHON=$(REPRODUCE_PYTHON) VENV=$(REPRODUCE_VENV)
	$(REPRODUCE_VENV)/bin/python -m training.reproduce "$(DATA)" $(FLAGS)

# Needs Python 3.7, for the baseline, as well as a current python3.
benchmark:
	@test -n "$(DATA)" || { echo "usage: make benchmark DATA=FOLDER_OF_ICDAR_2015" >&2; exit 2; }
	$(MAKE) setup VENV=.venv-tf1
	$(MAKE) setup VENV=.venv-tf2 PYTHON=python3
	python3 -m venv .venv-rivals
	.venv-rivals/bin/python -m pip install --quiet -r benchmarks/requirements.txt
	.venv-tf2/bin/python -m benchmarks.speed "$(DATA)" $(FLAGS) \
		--tf1_python=.venv-tf1/bin/python --rivals_python=.venv-rivals/bin/python

lint: setup
	$(BIN)/python -m pip install --quiet ruff mypy
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

setup: $(VENV)/.built
	@echo "Using $$($(BIN)/python --version) with TensorFlow $$(cat $(VENV)/.installed) in $(VENV)"

$(VENV)/.installed: requirements.txt
	test -x $(BIN)/pip || "$(PYTHON)" -m venv $(VENV)
	$(BIN)/python -m pip install --quiet --upgrade pip
	$(BIN)/python -m pip install --quiet --prefer-binary -r requirements.txt
	$(BIN)/python -m pip list --format=freeze | sed -n 's/^tensorflow==//p' > $@

$(VENV)/.built: $(VENV)/.installed pyproject.toml lanms/CMakeLists.txt lanms/lanms.cpp lanms/polygon.h
	$(BIN)/python -m pip install --quiet --no-deps --editable .
	touch $@
