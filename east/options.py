"""The settings of a model that can be changed without training it again, and the values that each takes."""

from __future__ import annotations

from dataclasses import replace
from typing import Any, Callable, Mapping, NamedTuple

from east.decoding import DECODERS
from east.errors import InputError
from east.sizing import MAX_SCALE, are_scales
from east.spec import AUTOMATIC, ModelSpec


class Rule(NamedTuple):
    holds: Callable[[Any], bool]
    wording: str


class Option(NamedTuple):
    help: str
    rule: Rule


def one_of(*choices: str) -> Rule:
    return Rule(lambda value: value in choices, f"one of {', '.join(choices)}")


SHARE = Rule(lambda value: 0 <= value <= 1, "from 0 to 1")
SCALES = Rule(
    lambda value: isinstance(value, str) and are_scales(value),
    f"'{AUTOMATIC}', or numbers up to {MAX_SCALE} such as '0.5,1,2'",
)

OPTIONS = {
    "scales": Option("the sizes at which an image is looked at", SCALES),
    "decoder": Option("how the maps become boxes", one_of(*DECODERS)),
    "score_threshold": Option("cells that score above this propose a box", SHARE),
    "min_confidence": Option("drop boxes whose confidence is lower", SHARE),
}


def check_options(options: Mapping[str, Any]) -> None:
    for name, value in options.items():
        if name not in OPTIONS:
            raise InputError(f"there is no option called {name}: choose from {', '.join(OPTIONS)}")
        if not OPTIONS[name].rule.holds(value):
            raise InputError(f"{name} must be {OPTIONS[name].rule.wording}, not {value!r}")


def with_options(spec: ModelSpec, options: Mapping[str, Any]) -> ModelSpec:
    check_options(options)
    spec = replace(spec, **options)
    fitting = [name for name, decoder in DECODERS.items() if spec.geometry in decoder.geometries]
    if spec.decoder not in fitting:
        raise InputError(f"the {spec.decoder} decoder cannot read {spec.geometry} maps: choose {', '.join(fitting)}")
    return spec
