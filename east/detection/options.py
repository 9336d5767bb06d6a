"""The settings of a model that can be changed without training it again, and the values that each takes."""

from __future__ import annotations

from dataclasses import replace
from numbers import Real
from typing import Any, Callable, Collection, Mapping, NamedTuple

from east.decoding.decoders import DECODERS
from east.errors import InputError
from east.geometry.encodings import ENCODINGS
from east.spec import AUTOMATIC, MAX_SCALE, SCOUT, ModelSpec


class Rule(NamedTuple):
    """Which values a setting may take."""

    allows: Callable[[Any], bool]
    description: str  # completes "The value must be"


class Option(NamedTuple):
    help: str
    rule: Rule
    placeholder: str


def one_of(choices: Collection[str]) -> Rule:
    return Rule(lambda value: value in choices, f"one of {', '.join(choices)}")


def _are_valid_scales(text: str) -> bool:
    try:
        return text in (AUTOMATIC, SCOUT) or all(0 < float(scale) <= MAX_SCALE for scale in text.split(","))
    except ValueError:
        return False


SHARE = Rule(lambda value: 0 <= value <= 1, "from 0 to 1")
SCALES = Rule(
    _are_valid_scales,
    f"'{AUTOMATIC}', '{SCOUT}', or numbers up to {MAX_SCALE} such as '0.5,1,2'",
)

OPTIONS = {
    "scales": Option("the sizes at which an image is looked at", SCALES, "SCALES"),
    "decoder": Option(
        "how the maps become boxes (for lines of text, use --lines, and not the 'lines' decoder)",
        one_of(DECODERS),
        "DECODER",
    ),
    "score_threshold": Option("cells that score above this propose a box", SHARE, "SCORE"),
    "min_confidence": Option("drop boxes whose confidence is lower", SHARE, "SCORE"),
}


def check_options(options: Mapping[str, Any]) -> None:
    for name, value in options.items():
        if name not in OPTIONS:
            raise InputError(f"there is no option called {name}: choose from {', '.join(OPTIONS)}")
        expected_type = str if isinstance(getattr(ModelSpec, name), str) else Real
        if isinstance(value, bool) or not isinstance(value, expected_type) or not OPTIONS[name].rule.allows(value):
            raise InputError(f"{name} must be {OPTIONS[name].rule.description}, not {value!r}")


def with_options(spec: ModelSpec, options: Mapping[str, Any]) -> ModelSpec:
    """Return a copy of `spec` with the options in place, once they are checked."""
    check_options(options)
    spec = replace(spec, **options)
    fitting = [name for name, decoder in DECODERS.items() if spec.geometry in decoder.geometries]
    if spec.decoder not in fitting:
        raise InputError(f"the {spec.decoder} decoder cannot read {spec.geometry} maps: choose {', '.join(fitting)}")
    return spec


def read_spec(text: str | bytes, source: object) -> ModelSpec:
    """Read the record in a model's file, and check that this release can decode such a model."""
    spec = ModelSpec.from_json(text, source)
    try:
        if spec.geometry not in ENCODINGS:
            raise InputError(f"geometry must be {one_of(ENCODINGS).description}, not {spec.geometry!r}")
        if min(spec.max_side, spec.merge_width, spec.text_scale) < 1:
            raise InputError("max_side, merge_width and text_scale must be above 0")
        return with_options(spec, {name: getattr(spec, name) for name in OPTIONS})
    except InputError as error:
        raise InputError(f"{source}: its saved settings cannot be used: {error}") from error
