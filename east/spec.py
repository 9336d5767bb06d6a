"""What a model must carry with its weights to be run correctly."""

from __future__ import annotations

import json
from dataclasses import asdict, dataclass

from east.errors import InputError

FORMAT_VERSION = 2
SPEC_KEY = "east_spec"  # names the ModelSpec in an ONNX file's metadata, and in a checkpoint
AUTOMATIC, SCOUT = "auto", "scout"
MAX_SCALE = 2


@dataclass(frozen=True)
class ModelSpec:
    """A model's architecture, test size and thresholds. The defaults are argman's, whose files have no record."""

    backbone: str = "resnet_v1_50"
    merge_width: int = 32
    context: str = "none"
    geometry: str = "RBOX"
    text_scale: int = 512  # the greatest distance to an edge that the network can give
    scales: str = "1"  # the sizes to look at, such as "0.5,1,2", or "auto" or "scout": see east/detection/sizing.py
    max_side: int = 2400  # a longer image is shrunk to this before its scales apply
    decoder: str = "locality"
    score_threshold: float = 0.8  # cells above it propose a box
    nms_threshold: float = 0.2  # the IoU above which proposals merge
    box_threshold: float = 0.1  # the least mean score over a whole box
    min_confidence: float = 0.0  # the least mean score over a box's shrunk core

    @property
    def architecture(self) -> dict[str, object]:
        """The settings that training fixes for good."""
        return {name: getattr(self, name) for name in ("backbone", "merge_width", "context", "geometry", "text_scale")}

    @property
    def chooses_scales(self) -> bool:
        return self.scales in (AUTOMATIC, SCOUT)

    def to_json(self) -> str:
        return json.dumps({"format": FORMAT_VERSION, **asdict(self)})

    @classmethod
    def from_json(cls, text: str | bytes, source: object) -> ModelSpec:
        """Read the record found in the file `source`."""
        try:
            record = dict(json.loads(text))
            is_newer = record.pop("format") > FORMAT_VERSION
        except (KeyError, TypeError, ValueError) as error:
            raise InputError(f"{source}: the record of its settings is damaged ({error!r})") from error
        if is_newer:
            raise InputError(f"{source}: written by a newer release of this project; upgrade to open it")
        defaults = asdict(cls())
        for name, value in record.items():
            if name not in defaults:
                raise InputError(f"{source}: has a setting called {name}, which this release does not know")
            expected_type = (int, float) if isinstance(defaults[name], float) else type(defaults[name])
            if not isinstance(value, expected_type):
                raise InputError(f"{source}: its setting {name} cannot be {value!r}")
        return cls(**record)
