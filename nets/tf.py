"""TensorFlow's graph API and slim, the same on TensorFlow 1.15 and 2."""

import os
import warnings

os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")  # failures still arrive as exceptions
warnings.filterwarnings("ignore", "`layer.apply` is deprecated")  # slim calls it

with warnings.catch_warnings():
    warnings.simplefilter("ignore", FutureWarning)
    import tensorflow.compat.v1 as tf

    tf.logging.set_verbosity(tf.logging.ERROR)  # pages of deprecation notices otherwise
    import tf_slim as slim

__all__ = ["slim", "tf"]
