"""The parts of a training run. multigpu_train.py puts them together."""
