# `make demo` and `make test` set up $(VENV) by themselves. PYTHON= and VENV= override the choices.
VENV ?= .venv

# Python 3.7 is the last with TensorFlow 1.15, which has no wheels for Arm.
PYTHON37 = $(shell \
	for python in python3.7 "$$(pyenv root 2>/dev/null || echo ~/.pyenv)"/versions/3.7*/bin/python; do \
		"$$python" -c 'import platform, sys; sys.exit(platform.machine() != "x86_64")' 2>/dev/null \
			&& echo "$$python" && exit; \
	done)
# TensorFlow 2 and ONNX Runtime have no wheels for Python 3.15 yet.
PYTHON3 = $(shell python3 -c 'import sys; print("python3" if sys.version_info < (3, 15) else "python3.14")' || echo python3)
# 3.7 gives way to that, and so to TensorFlow 2, on a machine whose GPU only that can use.
CHOOSE := -m hardware.choose_tensorflow
PYTHON ?= $(if $(PYTHON37),$(patsubst python3,$(PYTHON3),$(shell "$(PYTHON37)" $(CHOOSE) python)),$(PYTHON3))

BIN := $(VENV)/bin

# The faithful table is made on the usual TensorFlow. The others use 2, which trains several times faster on a CPU.
TABLE ?= icdar2015
ifeq ($(TABLE),faithful)
REPRODUCE_PYTHON = $(PYTHON)
REPRODUCE_VENV = $(VENV)
else
REPRODUCE_PYTHON = $(if $(filter command line,$(origin PYTHON)),$(PYTHON),$(PYTHON3))
REPRODUCE_VENV = $(if $(filter command line,$(origin VENV)),$(VENV),.venv-tf2)
endif

.PHONY: demo test test-all lint reproduce benchmark setup

demo: setup
	$(BIN)/python eval.py --test_data_path=demo_images --output_dir=output/demo

# FLAGS= go to pytest. Each file's tests stay in one process, as they share their fixtures.
PYTEST = $(BIN)/python -m pytest --numprocesses=2 --dist=loadfile $(FLAGS)

test: setup
	$(PYTEST) -m "not slow"

test-all: setup
	$(PYTEST)

# FLAGS= go to each stage of training.
reproduce:
	@test -n "$(DATA)" || { echo "usage: make reproduce DATA=FOLDER_OF_THE_DOWNLOAD [TABLE=NAME]" >&2; exit 2; }
	$(MAKE) setup PYTHON="$(REPRODUCE_PYTHON)" VENV=$(REPRODUCE_VENV)
	$(REPRODUCE_VENV)/bin/python -m benchmarks.reproduce "$(DATA)" --table=$(TABLE) $(FLAGS)

# Needs Python 3.7, for the baseline, as well as a current one.
benchmark:
	@test -n "$(DATA)" || { echo "usage: make benchmark DATA=FOLDER_OF_ICDAR_2015 [FLAGS=--forms=FOLDER]" >&2; exit 2; }
	$(MAKE) setup VENV=.venv-tf1 PYTHON="$(or $(PYTHON37),python3.7)"
	$(MAKE) setup VENV=.venv-tf2 PYTHON=$(PYTHON3)
	$(PYTHON3) -m venv .venv-rivals
	.venv-rivals/bin/python -m pip install --quiet -r benchmarks/requirements.txt
	CUDA_VISIBLE_DEVICES= .venv-tf2/bin/python -m benchmarks.speed "$(DATA)" \
		--tf1_python=.venv-tf1/bin/python --rivals_python=.venv-rivals/bin/python $(FLAGS)

lint: setup
	$(BIN)/python -m pip install --quiet ruff mypy
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

setup: $(VENV)/.built
	@echo "Using $$($(BIN)/python --version) with TensorFlow $$(cat $(VENV)/.installed) in $(VENV)"
	@$(BIN)/python $(CHOOSE) explain

$(VENV)/.installed: requirements.txt
	test -x $(BIN)/pip || "$(PYTHON)" -m venv $(VENV)
	$(BIN)/python -m pip install --quiet --upgrade pip
	set -f; $(BIN)/python -m pip install --quiet --prefer-binary -r requirements.txt $$($(BIN)/python $(CHOOSE) packages)
	$(BIN)/python -m pip list --format=freeze | sed -n 's/^tensorflow==//p' > $@

$(VENV)/.built: $(VENV)/.installed pyproject.toml lanms/CMakeLists.txt lanms/lanms.cpp lanms/polygon.h
	$(BIN)/python -m pip install --quiet --no-deps --editable .
	touch $@
