"""What a Detector needs of a network, and the ONNX Runtime one."""

from __future__ import annotations

import ctypes
import os
from abc import ABC, abstractmethod
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Any
from weakref import WeakSet

import numpy as np

from east.detection.options import read_spec
from east.errors import InputError
from east.io.files import file_stamp
from east.spec import SPEC_KEY, ModelSpec

MODEL_FOLDER = Path(__file__).parent.parent / "models"
SHIPPED_MODELS = {name: MODEL_FOLDER / f"{name}.onnx" for name in ("accurate", "fast")}
GPU_PROVIDER = "CUDAExecutionProvider"  # in the onnxruntime-gpu package
ARENA_BYTES = 256 * 2**20  # of which only the pages that are used take memory

_SESSIONS: WeakSet = WeakSet()

# ONNX Runtime reports to its makers as it loads, before disable_telemetry_events can be called.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"


class Network(ABC):
    """Computes EAST's maps, and says in `spec` how to read them."""

    spec: ModelSpec
    file: Path | None = None  # where its weights came from

    @abstractmethod
    def __call__(self, image: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the (h/4, w/4) score and (h/4, w/4, channels) geometry of RGB bytes, sides a multiple of 32."""

    def with_threads(self, threads: int) -> Network:
        """Return this network on so many CPU threads, if it can choose. Several callers at once each need fewer."""
        return self


class OnnxNetwork(Network):
    """A shipped model, by name, or a file from export.py. Several threads may call it at once.

    It runs on the GPU numbered `gpu` if ONNX Runtime can, or else on `threads` CPU cores: 0 is all of them.
    """

    def __init__(self, model: str | os.PathLike, threads: int = 0, gpu: int | None = 0) -> None:
        path = SHIPPED_MODELS.get(str(model), Path(model))
        if not path.is_file():
            raise InputError(f"{model}: neither an ONNX file nor a shipped model ({', '.join(SHIPPED_MODELS)})")
        self._model = str(model) if str(model) in SHIPPED_MODELS else os.path.abspath(path)
        self._threads, self._gpu = threads, gpu
        self._session = open_session(path, threads, gpu)
        self._process = os.getpid()
        metadata = self._session.get_modelmeta().custom_metadata_map
        if SPEC_KEY not in metadata:
            raise InputError(f"{path}: not written by export.py, so its inputs and settings are unknown")
        self.spec = read_spec(metadata[SPEC_KEY], path)
        self.file = path
        outputs = {tensor.name for tensor in self._session.get_outputs()}
        inputs = [tensor.name for tensor in self._session.get_inputs()]
        if inputs != ["images"] or not {"score", "geometry"} <= outputs:
            raise InputError(f"{path}: does not have the inputs and outputs that export.py gives a model")

    def __call__(self, image: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        if os.getpid() != self._process:  # a fork has left this session's threads behind
            return _shared_network(self._model, self._threads, self._gpu)(image)
        score, geometry = self._session.run(["score", "geometry"], {"images": image[None]})
        return score[0, :, :, 0], geometry[0]

    def with_threads(self, threads: int) -> Network:
        return self if threads == self._threads else _shared_network(self._model, threads, self._gpu)

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickle as the model's name or path. A pool sends it with every task, and each worker opens it once."""
        return _shared_network, (self._model, self._threads, self._gpu)


def _shared_network(model: str, threads: int, gpu: int | None) -> OnnxNetwork:
    """Return this process's copy of a model, which is opened again only if its file has changed."""
    return _cached_network(model, threads, gpu, file_stamp(Path(model)), os.getpid())


@lru_cache(4)
def _cached_network(model: str, threads: int, gpu: int | None, *unused_key: object) -> OnnxNetwork:
    return OnnxNetwork(model, threads, gpu)


def _keep_inherited_sessions() -> None:
    """Never free a session that came through a fork. It would wait for ever for threads that only the parent has."""
    for session in _SESSIONS:
        ctypes.pythonapi.Py_IncRef(ctypes.py_object(session))  # unlike a list's reference, this outlasts Python's exit


if hasattr(os, "register_at_fork"):  # Windows has no fork
    os.register_at_fork(after_in_child=_keep_inherited_sessions)


def open_session(path: Path, threads: int, gpu: int | None) -> Any:
    # ONNX Runtime is imported late, to spare scoring and the training readers its start-up time.
    import onnxruntime
    from onnxruntime.capi.onnxruntime_pybind11_state import Fail, InvalidArgument, InvalidGraph, InvalidProtobuf

    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.enable_mem_pattern = False  # it keeps a plan for each size of input, and close-ups come in many
    _share_one_arena()
    options.add_session_config_entry("session.use_env_allocators", "1")

    providers: list = ["CPUExecutionProvider"]
    wants_gpu = gpu is not None and GPU_PROVIDER in onnxruntime.get_available_providers()
    if wants_gpu:
        if hasattr(onnxruntime, "preload_dlls"):  # from 1.21 on, this finds the CUDA libraries that pip installed
            onnxruntime.preload_dlls()
        # The CUDA provider has no int8 convolution. With this, int8 weights become float once, as the model loads.
        options.add_session_config_entry("session.disable_quant_qdq", "1")
        # By default, each new size of input would start with a trial of every algorithm.
        providers.insert(0, (GPU_PROVIDER, {"device_id": gpu, "cudnn_conv_algo_search": "HEURISTIC"}))
    try:
        session = onnxruntime.InferenceSession(str(path), options, providers)
    except (Fail, InvalidArgument, InvalidGraph, InvalidProtobuf, UnicodeDecodeError) as error:
        raise InputError(f"{path}: cannot be read as an ONNX model ({' '.join(str(error).split())})") from error
    if wants_gpu and GPU_PROVIDER not in session.get_providers():
        # ONNX Runtime has said why it fell back to the CPU, where int8 is the quicker.
        return open_session(path, threads, gpu=None)
    _SESSIONS.add(session)
    return session


@lru_cache(None)
def _share_one_arena() -> None:
    """Register one memory arena for all sessions.

    A session's own arena grows in separate blocks. Views of many sizes fragment those, so it would go on growing.
    """
    import onnxruntime as ort

    cpu = ort.OrtMemoryInfo("Cpu", ort.OrtAllocatorType.ORT_ARENA_ALLOCATOR, 0, ort.OrtMemType.DEFAULT)
    with suppress(RuntimeError):  # the program has registered one already
        ort.create_and_register_allocator(cpu, ort.OrtArenaCfg(0, -1, ARENA_BYTES, -1))  # the rest are defaults
