"""EAST scene text detection, with no TensorFlow in it."""

from east.decoding import Detections
from east.detector import Detector
from east.errors import InputError

__all__ = ["Detections", "Detector", "InputError"]
