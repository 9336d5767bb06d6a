"""Time the shipped model beside the same network on TensorFlow: `python -m benchmarks.speed`."""

from __future__ import annotations

import platform
import statistics
import time
from pathlib import Path
from typing import Callable

import onnxruntime

from east import Detector
from east.images import read_image
from east.spec import ModelSpec
from east.views import resize_for_network
from nets.tf import tf
from training.devices import choose_devices
from training.inference import TensorFlowNetwork, freeze

IMAGE = Path(__file__).resolve().parent.parent / "demo_images" / "shop_fronts.jpg"
ROUNDS, CALLS_PER_ROUND = 5, 5


def frozen_tensorflow(spec: ModelSpec) -> Callable:
    """The network at its best on TensorFlow: weights constant, batch norm folded. Their values do not affect speed."""
    with tf.Graph().as_default() as graph:
        network = TensorFlowNetwork(tf.Session(graph=graph), spec)
        network.session.run(tf.global_variables_initializer())
    with tf.Graph().as_default() as frozen:
        tf.import_graph_def(freeze(network.session, network.maps), name="")
    session = tf.Session(graph=frozen)
    return lambda image: session.run(["score:0", "geometry:0"], {"images:0": image[None]})


def main() -> None:
    choose_devices("")
    detector = Detector()
    image = resize_for_network(read_image(IMAGE))
    baseline = frozen_tensorflow(detector.network.spec)
    contenders: dict[str, Callable[[], object]] = {
        f"network, TensorFlow {tf.__version__}, float32": lambda: baseline(image),
        f"network, ONNX Runtime {onnxruntime.__version__}, int8": lambda: detector.network(image),
        "`Detector`, int8, from JPEG file to boxes": lambda: detector(IMAGE),
    }
    seconds: dict[str, list[float]] = {name: [] for name in contenders}
    for _ in range(ROUNDS):  # taking turns spreads any drift in the machine's speed evenly
        for name, call in contenders.items():
            call()
            for _ in range(CALLS_PER_ROUND):
                start = time.perf_counter()
                call()
                seconds[name].append(time.perf_counter() - start)

    medians = [statistics.median(times) for times in seconds.values()]
    print(f"Python {platform.python_version()}, CPU, {image.shape[1]}x{image.shape[0]}\n")
    print("| what | median ms | speed |\n|---|---|---|")
    for name, median in zip(contenders, medians):
        print(f"| {name} | {1000 * median:.0f} | {medians[0] / median:.1f}x |")


if __name__ == "__main__":
    main()
