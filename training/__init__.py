"""The parts of a training run. multigpu_train.py puts them together."""

import os

import east  # noqa: F401  # which turns ONNX Runtime's telemetry off, before any module here can load it

os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
