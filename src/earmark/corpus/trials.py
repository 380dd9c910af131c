"""Trials as index arrays, which keep millions of them compact, and the writers of score files."""

import itertools
import re
from collections import defaultdict
from dataclasses import dataclass, field, replace

import numpy as np

from earmark.errors import DataError
from earmark.utils.arrays import Array
from earmark.utils.files import PathLike, write_atomically

_WRITE_BATCH_ROW_COUNT = 1 << 14


@dataclass(frozen=True, eq=False)
class Trials:
    """A trial list. Trial `i` compares `models[model_index[i]]` with `tests[test_index[i]]`."""

    models: list[str]
    tests: list[str]
    model_index: Array
    test_index: Array
    is_target: Array | None = None
    scores: Array | None = None
    genders: dict[str, str] = field(default_factory=dict)  # "f" or "m" by model, if listed

    def __len__(self) -> int:
        return len(self.model_index)

    @property
    def key(self) -> Array:
        """Whether each trial is a target trial. Raises `DataError` if the list has no labels."""
        if self.is_target is None:
            raise DataError("the trials have no labels; add target or nontarget to each line")
        return self.is_target

    def select(self, rows: Array) -> Trials:
        """Return the trials at `rows`, indices or a mask, without unused models and tests."""
        used_models, model_index = np.unique(self.model_index[rows], return_inverse=True)
        used_tests, test_index = np.unique(self.test_index[rows], return_inverse=True)
        return replace(
            self,
            models=[self.models[index] for index in used_models],
            tests=[self.tests[index] for index in used_tests],
            model_index=model_index,
            test_index=test_index,
            is_target=None if self.is_target is None else self.is_target[rows],
            scores=None if self.scores is None else self.scores[rows],
        )

    def of_gender(self, gender: str) -> Trials:
        """Return the trials whose model has `gender`, `f` or `m`."""
        if not self.genders:
            raise DataError(
                "the trials do not specify their models' genders; add a list of them",
                about="model2gender",
            )
        gender_mask = self.per_trial(self.genders, "gender") == gender
        if not gender_mask.any():
            raise DataError(f"no model has {gender=}")
        return self.select(gender_mask)

    def per_trial(self, of_model: dict[str, str], what: str) -> Array:
        """Return `of_model[model]` for each trial. `what` names the attribute in error messages."""
        if missing_models := [model for model in self.models if model not in of_model]:
            raise DataError(
                f"no {what} is given for model {missing_models[0]!r}; add it to the list"
            )
        return np.array([of_model[model] for model in self.models])[self.model_index]

    def name(self, row: int) -> str:
        """Return `model test` for the trial at index `row`."""
        return f"{self.models[self.model_index[row]]} {self.tests[self.test_index[row]]}"


def scores_for(key: Trials, scored: Trials) -> Array:
    """Return the score in `scored` of each trial in `key`. Scores of other trials are ignored."""
    assert scored.scores is not None
    key_codes, scored_codes = _encode_trials(key, scored)
    if np.array_equal(key_codes, scored_codes):
        return scored.scores
    order = np.argsort(scored_codes, kind="stable")
    sorted_codes = scored_codes[order]
    sorted_scores = scored.scores[order]
    rows = np.minimum(np.searchsorted(sorted_codes, key_codes), len(sorted_codes) - 1)
    missing_rows = np.flatnonzero(sorted_codes[rows] != key_codes)
    if missing_rows.size:
        raise DataError(
            f"{missing_rows.size} trials have no score, first `{key.name(missing_rows[0])}`"
        )
    conflict_mask = (np.diff(sorted_codes) == 0) & (sorted_scores[1:] != sorted_scores[:-1])
    if conflict_mask.any():
        raise DataError(f"`{scored.name(order[conflict_mask.argmax()])}` has two different scores")
    return sorted_scores[rows]


def write_scores(path: PathLike, trials: Trials, scores: Array) -> None:
    """Write lines of `model id score` in trial order, tab-separated if a name has whitespace."""
    delimiter = "\t" if re.search(r"\s", "".join(trials.models + trials.tests)) else " "
    # Each batch of lines is one format string, so that one `%` formats all of its scores.
    model_formats = _build_formats(trials.models, delimiter)
    test_formats = _build_formats(trials.tests, f"{delimiter}%.6f\n")
    with write_atomically(path) as file:
        for start in range(0, len(trials), _WRITE_BATCH_ROW_COUNT):
            rows = slice(start, start + _WRITE_BATCH_ROW_COUNT)
            formats = np.column_stack(
                [model_formats[trials.model_index[rows]], test_formats[trials.test_index[rows]]]
            )
            file.write(b"".join(formats.ravel().tolist()) % tuple(scores[rows].tolist()))


def write_nist_results(
    path: PathLike,
    trials: Trials,
    scores: Array,
    *,
    condition: str,
    is_adapted: bool,
    threshold: float,
) -> None:
    """Write NIST SRE 2004 and 2005 result records, for tests of one conversation side."""
    genders = trials.per_trial(trials.genders, "gender")
    prefix = f"{condition} {'u' if is_adapted else 'n'} 1conv4w"
    with write_atomically(path) as file:
        for model_index, test_index, gender, score in zip(
            trials.model_index, trials.test_index, genders, scores, strict=True
        ):
            segment, _, side = _normalize_nist_id(trials.tests[test_index]).partition(":")
            decision = "t" if score >= threshold else "f"
            file.write(
                f"{prefix} {gender} {trials.models[model_index]} {segment} {side.lower() or 'a'} "
                f"{decision} {score:.6f}\n".encode()
            )


def _encode_trials(*trial_lists: Trials) -> list[Array]:
    """Return an int64 code for each trial of each list. Equal trials have equal codes."""
    model_codes = _encode_ids([trials.models for trials in trial_lists])
    test_codes = _encode_ids([trials.tests for trials in trial_lists])
    test_code_limit = sum(map(len, test_codes))
    return [
        models.astype(np.int64)[trials.model_index] * test_code_limit + tests[trials.test_index]
        for trials, models, tests in zip(trial_lists, model_codes, test_codes, strict=True)
    ]


def _encode_ids(id_lists: list[list[str]]) -> list[Array]:
    """Return an int32 code for each ID of each list. IDs that normalize equally share a code."""
    codes: dict[str, int] = defaultdict(itertools.count().__next__)
    return [
        np.fromiter(map(codes.__getitem__, map(_normalize_nist_id, ids)), np.int32)
        for ids in id_lists
    ]


def _normalize_nist_id(nist_id: str) -> str:
    """Return `x` for `x.sph`, `x.flac`, `x:A` or `x.sph:a`, and `x:B` for side B of `x`."""
    nist_id = re.sub(r"(?i)\.(sph|flac)(?=(:[ab])?$)", "", nist_id)
    return re.sub(":[aA]$", "", re.sub(":b$", ":B", nist_id))


def _build_formats(names: list[str], suffix: str) -> Array:
    """Return an object array of `%` format strings, as bytes: each escaped name, then `suffix`."""
    return np.array(
        [f"{_quote_name(name).replace('%', '%%')}{suffix}".encode() for name in names], object
    )


def _quote_name(name: str) -> str:
    """Apply CSV quoting if a reader would take part of `name` for a comment or a delimiter."""
    return '"' + name.replace('"', '""') + '"' if re.search('^#|[",;]', name) else name
