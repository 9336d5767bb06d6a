"""Choosing the hardware to compute on."""

from __future__ import annotations

import os

from east.errors import InputError
from east.flags import gpu_list
from nets.tf import CPU_FEATURES, tf

CPU = "/cpu:0"


def choose_devices(gpus: str) -> list[str]:
    """A device for each GPU in `--gpu_list`, or the CPU where there is none. Call it before making a session."""
    wanted = gpu_list(gpus)
    # A scheduler may have set the variable already. The list then counts within the GPUs that it allows.
    allowed = os.environ.get("CUDA_VISIBLE_DEVICES")
    names = dict(enumerate(allowed.split(","))) if allowed is not None else {gpu: str(gpu) for gpu in wanted}
    os.environ["CUDA_VISIBLE_DEVICES"] = ",".join(names[gpu] for gpu in wanted if gpu in names)
    found = len(tf.config.experimental.list_physical_devices("GPU"))
    if 0 < found < len(wanted):
        raise InputError(f"--gpu_list={gpus} names {len(wanted)} GPUs, but TensorFlow finds only {found} of them")
    return [f"/gpu:{number}" for number in range(found)] or [CPU]


def cpu_has_bfloat16() -> bool:
    """Whether TensorFlow can run bfloat16 on this CPU's own instructions. Emulated, it is slower than float32."""
    return not tf.__version__.startswith("1.") and "avx512_bf16" in CPU_FEATURES


def session_config(cpu_devices: int = 1) -> tf.ConfigProto:
    config = tf.ConfigProto(allow_soft_placement=True, device_count={"CPU": cpu_devices})
    config.gpu_options.allow_growth = True
    return config
