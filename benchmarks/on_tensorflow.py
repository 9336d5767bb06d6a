"""Time argman's network, and a training step, on this Python's TensorFlow. Prints JSON for benchmarks/speed.py."""

from __future__ import annotations

import json
import statistics
import timeit
from dataclasses import replace
from pathlib import Path

from data_util import BatchMaker
from east.dataset import load_samples
from east.images import read_image
from east.spec import ModelSpec
from east.views import resize_for_network
from nets.tf import tf
from training.command_line import with_recipe
from training.devices import choose_devices
from training.inference import TensorFlowNetwork, freeze
from training.settings import Settings
from training.trainer import Trainer

DEMO_IMAGES = Path(__file__).resolve().parent.parent / "demo_images"


def network_seconds() -> float:
    """At its best: weights constant, batch norm folded. Their values do not affect speed."""
    with tf.Graph().as_default() as graph:
        network = TensorFlowNetwork(tf.Session(graph=graph), ModelSpec())
        network.session.run(tf.global_variables_initializer())
    with tf.Graph().as_default() as frozen:
        tf.import_graph_def(freeze(network.session, network.maps), name="")
    session = tf.Session(graph=frozen)
    feed = {"images:0": resize_for_network(read_image(DEMO_IMAGES / "shop_fronts.jpg"))[None]}
    return statistics.median(timeit.repeat(lambda: session.run(["score:0", "geometry:0"], feed), number=1, repeat=15))


def main() -> None:
    settings = replace(with_recipe(Settings(), "cpu"), pretrained_model_path="none", learning_rate=1e-6)
    trainer = Trainer(settings, choose_devices(""))
    trainer.start()
    batches = BatchMaker(load_samples(DEMO_IMAGES), settings)(0)
    step = statistics.median(timeit.repeat(lambda: trainer.train_on(batches), number=1, repeat=7))
    names = {"name": f"TensorFlow {tf.__version__}", "dtype": trainer.dtype.name}
    print(json.dumps({**names, "network": network_seconds(), "step": step}))


if __name__ == "__main__":
    main()
