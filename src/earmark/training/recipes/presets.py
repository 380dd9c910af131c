"""The recipe of each training preset, and validation of its options."""

import math
from dataclasses import replace
from typing import Any, get_args

from earmark.backend.options import ClassifierMethod, JfaLikelihood
from earmark.errors import UsageError
from earmark.frontend.encoder_families import Family
from earmark.frontend.mfcc import FRONT_ENDS
from earmark.scoring.normalization_methods import Norm
from earmark.training.recipes.base import Recipe
from earmark.training.recipes.cosine import SupervectorRecipe
from earmark.training.recipes.gmm_ubm import GmmUbmRecipe
from earmark.training.recipes.jfa import JfaRecipe
from earmark.training.recipes.neural import NeuralRecipe, Precision

PRESETS: dict[str, Any] = {
    "telephone": SupervectorRecipe(features="telephone", components=384),
    "pelecanos": GmmUbmRecipe(features="pelecanos", components=2048),
    "yin": JfaRecipe(features="yin", components=2048),
    "neural": NeuralRecipe(),
}
_OPTION_CHOICES = {
    "features": tuple(FRONT_ENDS),
    "mapping": ("none", *get_args(ClassifierMethod)),
    "likelihood": get_args(JfaLikelihood),
    "family": get_args(Family),
    "precision": get_args(Precision),
    "norm": get_args(Norm),
}
_OPTION_RANGES = {
    "components": (2, 16384),
    "rank": (1, 2048),
    "iterations": (1, 1000),
    "seed": (0, math.inf),
}


def create_recipe(preset: str, options: dict[str, Any]) -> Recipe:
    """Return the preset's recipe, overridden by the `options` that are not None."""
    if preset not in PRESETS:
        raise UsageError(
            f"preset={preset!r} is not supported: expected one of {', '.join(PRESETS)}"
        )
    overrides = {name: value for name, value in options.items() if value is not None}
    for name, value in overrides.items():
        _validate_option(preset, name, value)
    return replace(PRESETS[preset], **overrides)


def _validate_option(preset: str, name: str, value: Any) -> None:
    supporting_presets = [key for key, recipe in PRESETS.items() if name in vars(recipe)]
    if preset not in supporting_presets:
        remedy = (
            f"use the preset {' or '.join(supporting_presets)}" if supporting_presets else "omit it"
        )
        raise UsageError(f"the {preset} preset has no option {name}; {remedy}")
    if name in _OPTION_CHOICES and value not in _OPTION_CHOICES[name]:
        choices = ", ".join(_OPTION_CHOICES[name])
        raise UsageError(f"{name}={value!r} is not supported: expected one of {choices}")
    if name in _OPTION_RANGES:
        min_value, max_value = _OPTION_RANGES[name]
        if not min_value <= value <= max_value:
            raise UsageError(f"{name}={value} is out of range: expected {min_value} to {max_value}")
