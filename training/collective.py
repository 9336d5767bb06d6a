"""Sums and messages between a run's hosts, on TensorFlow's own distributed runtime."""

from __future__ import annotations

import atexit
import os
import sys
import threading
import time
from typing import Any, Sequence

import numpy as np

from east.errors import InputError
from nets.tf import tf
from training.cluster import Cluster
from training.devices import CPU, session_config

JOIN_SECONDS = 600  # for every host to start
SILENCE_SECONDS = 20  # after which a host counts as lost
PING_SECONDS = 2
MESSAGE_WORDS = 2**20  # a collective's shape is fixed, so messages go in pieces of this size


class Alone:
    """What a run needs of its hosts, where there is only one."""

    def __init__(self, cluster: Cluster, cpu_devices: int) -> None:
        self.cluster = cluster
        self.session = tf.Session(graph=tf.Graph(), config=session_config(cpu_devices))

    def mean(self, tensors: Sequence[tf.Tensor]) -> list[tf.Tensor]:
        """Each float32 tensor's mean over the hosts."""
        return list(tensors)

    def share(self, message: bytes, sender: int = 0) -> bytes:
        """The sender's message, by default the chief's, once every host has called this."""
        return message

    def run(self, fetches: Any, feed: dict[tf.Tensor, Any]) -> Any:
        """Run a part of the graph that has a `mean` in it."""
        return self.session.run(fetches, feed)

    def leave(self) -> None:
        """End together."""


class Together(Alone):
    def __init__(self, cluster: Cluster, cpu_devices: int) -> None:
        self.cluster, self._instances, self._leaving = cluster, 0, threading.Event()
        config = session_config(cpu_devices)
        config.experimental.collective_group_leader = "/job:worker/replica:0/task:0"
        try:
            self._server = tf.train.Server({"worker": cluster.addresses}, "worker", cluster.rank, config=config)
        except tf.errors.OpError as error:
            raise InputError(f"cannot listen on {cluster.addresses[cluster.rank]} ({error.message})") from error
        print(f"Waiting for the other hosts: this is {cluster.rank + 1} of {cluster.size}.", flush=True)
        self._meet()
        config.device_filters.append(f"/job:worker/task:{cluster.rank}")
        self.session = tf.Session(self._server.target, tf.Graph(), config)
        with self.session.graph.as_default():
            self._length, self._words = tf.placeholder(tf.int64, [1]), tf.placeholder(tf.int32, [MESSAGE_WORDS])
            self._shared_length, self._shared_words = self._sum(self._length), self._sum(self._words)

    def mean(self, tensors: Sequence[tf.Tensor]) -> list[tf.Tensor]:
        with tf.device(CPU):
            total = self._sum(tf.concat([tf.reshape(tensor, [-1]) for tensor in tensors], axis=0))
            parts = tf.split(total / self.cluster.size, [tensor.shape.num_elements() for tensor in tensors])
            return [tf.reshape(part, tensor.shape) for part, tensor in zip(parts, tensors)]

    def share(self, message: bytes, sender: int = 0) -> bytes:
        """A sum to which only the sender adds anything."""
        message = message if self.cluster.rank == sender else b""
        (length,) = self.run(self._shared_length, {self._length: [len(message)]})
        pieces, size = [], 4 * MESSAGE_WORDS
        for start in range(0, length, size):
            words = np.frombuffer(message[start : start + size].ljust(size, b"\0"), np.int32)
            pieces.append(self.run(self._shared_words, {self._words: words}).tobytes())
        return b"".join(pieces)[:length]

    def run(self, fetches: Any, feed: dict[tf.Tensor, Any]) -> Any:
        try:
            return self.session.run(fetches, feed)
        except tf.errors.OpError:
            time.sleep(SILENCE_SECONDS + 2 * PING_SECONDS)  # if a lost host is the cause, the watch names it and exits
            raise

    def leave(self) -> None:
        self.share(b"")
        self._leaving.set()
        time.sleep(PING_SECONDS)  # the others may still be fetching this host's part of that sum

    def _sum(self, tensor: tf.Tensor) -> tf.Tensor:
        self._instances += 1
        with tf.device(CPU):
            return tf.raw_ops.CollectiveReduce(
                input=tensor,
                group_size=self.cluster.size,
                group_key=1,
                instance_key=self._instances,
                merge_op="Add",
                final_op="Id",
                subdiv_offsets=[0],
            )

    def _meet(self) -> None:
        """Wait for the other hosts, and keep watch on them: a sum would wait for a dead one for ever."""
        others = [rank for rank in range(self.cluster.size) if rank != self.cluster.rank]
        self._deadlines = dict.fromkeys(others, time.monotonic() + JOIN_SECONDS)
        answered = {rank: threading.Event() for rank in others}
        pings = [threading.Thread(target=self._ping, args=(rank, answered[rank]), daemon=True) for rank in others]
        for thread in (*pings, threading.Thread(target=self._watch, daemon=True)):
            thread.start()
        for thread in pings:  # one that is inside TensorFlow as Python exits aborts the process
            atexit.register(thread.join, PING_SECONDS)
        atexit.register(self._leaving.set)  # runs first
        for event in answered.values():
            event.wait()

    def _ping(self, rank: int, answered: threading.Event) -> None:
        config = tf.ConfigProto(device_filters=[f"/job:worker/task:{rank}"], isolate_session_state=True)
        with tf.Graph().as_default() as graph:
            nothing = tf.no_op()
        while not self._leaving.is_set():
            try:
                with tf.Session(f"grpc://{self.cluster.addresses[rank]}", graph, config) as session:
                    while not self._leaving.is_set():
                        session.run(nothing)
                        self._deadlines[rank] = time.monotonic() + SILENCE_SECONDS
                        answered.set()
                        self._leaving.wait(PING_SECONDS)
            except tf.errors.OpError:
                if answered.is_set():  # a host that has started again is lost all the same
                    return
                self._leaving.wait(PING_SECONDS)

    def _watch(self) -> None:
        while not self._leaving.is_set():
            for rank, deadline in list(self._deadlines.items()):
                if time.monotonic() > deadline:
                    print(f"error: {lost(self.cluster.addresses[rank])}", file=sys.stderr, flush=True)
                    os._exit(1)  # the main thread may be stuck in TensorFlow
            time.sleep(1)


def lost(host: str) -> str:
    return f"{host} does not answer. Start every host again, with --restore if the run has begun"


def connect(cluster: Cluster, cpu_devices: int) -> Alone:
    return (Together if cluster.size > 1 else Alone)(cluster, cpu_devices)
