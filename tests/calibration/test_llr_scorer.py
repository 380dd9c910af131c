"""The composition of `LlrScorer` with a `Scorer` and a population."""

import numpy as np
import pytest

import earmark
from earmark.backend.base import build_voiceprint
from support.files import get_recording_path

NAMES = ["ann", "bob", "cat", "dan", "eve"]


@pytest.fixture(scope="module")
def model():
    return earmark.Model.load("telephone")


@pytest.fixture(scope="module")
def members(model):
    return {
        name: earmark.hear(model, get_recording_path(speaker_index)).evidence
        for speaker_index, name in enumerate(NAMES)
    }


@pytest.fixture(scope="module")
def voiceprints(model, members):
    return [build_voiceprint(model.backend, [evidence]) for evidence in members.values()]


@pytest.fixture(scope="module")
def scorer(model, members):
    return model.create_llr_scorer().with_population(members)


def test_attach_population_matches_rebuilt_gallery(scorer, members, voiceprints):
    old_scorer = scorer.with_population({name: members[name] for name in NAMES[2:]})
    old_gallery = old_scorer.build_gallery(voiceprints, NAMES)
    probe_set = scorer.build_probe_set(list(members.values()))
    expected_llrs = scorer.score_matrix(scorer.build_gallery(voiceprints, NAMES), probe_set)

    gallery = scorer.attach_population(old_gallery, NAMES)

    np.testing.assert_array_equal(scorer.score_matrix(gallery, probe_set), expected_llrs)


def test_gallery_rows_survive_copy_to_preallocated_gallery(scorer, members, voiceprints):
    gallery = scorer.build_gallery(voiceprints, NAMES)
    probe_set = scorer.build_probe_set(list(members.values()))
    preallocated_gallery = gallery.allocate_like(20)

    preallocated_gallery[: len(gallery)] = gallery

    llrs = scorer.score_matrix(preallocated_gallery[: len(gallery)], probe_set)
    np.testing.assert_array_equal(llrs, scorer.score_matrix(gallery, probe_set))


def test_named_probes_match_score_all_pairs(scorer, members, voiceprints):
    impostor_mask = ~np.eye(len(NAMES), dtype=bool)
    expected_llrs = scorer.score_all_pairs(members)
    probe_set = scorer.build_probe_set(list(members.values()), NAMES)

    llrs = scorer.score_matrix(scorer.build_gallery(voiceprints, NAMES), probe_set)

    np.testing.assert_array_equal(llrs[impostor_mask], expected_llrs[impostor_mask])


def test_other_norm_reuses_base_gallery_and_probe_set(model, scorer, members, voiceprints):
    evidence_list = list(members.values())
    zt_scorer = model.create_scorer("zt")
    expected_scores = zt_scorer.score_matrix(
        zt_scorer.build_gallery(voiceprints), zt_scorer.build_probe_set(evidence_list)
    )
    gallery = scorer.build_gallery(voiceprints, NAMES)
    probe_set = scorer.build_probe_set(evidence_list)
    scorer.score_matrix(gallery, probe_set)  # fills the moment cache for the model's norm

    scores = zt_scorer.score_matrix(zt_scorer.renormalize_gallery(gallery.base), probe_set.base)

    np.testing.assert_array_equal(scores, expected_scores)


def test_larger_voiceprint_has_level_of_one_recording_with_same_llrs(model, scorer, members):
    evidence_list = list(members.values())
    gallery = scorer.build_gallery(
        [build_voiceprint(model.backend, evidence_list[:1] * 4)], ["ann"]
    )
    probe_set = scorer.population.probe_set
    llrs = model.calibration.compute_llrs(
        scorer.scorer.score_matrix(gallery.base, probe_set)[0],
        gallery.base.quality,
        probe_set.quality,
    )
    single_quality = scorer.population.gallery.quality[:1]
    grid = np.linspace(-20, 20, 4001)
    scores = [
        np.interp(
            llrs[index],
            model.calibration.compute_llrs(grid, single_quality, probe_set.quality[index]),
            grid,
        )
        for index in range(1, len(NAMES))
    ]
    sharpness = model.compensation.sharpness
    expected_level = np.log(np.exp(sharpness * np.sort(scores)[:-1]).mean()) / sharpness

    assert gallery.impostor_levels.levels[0] == pytest.approx(expected_level, abs=1e-3)


def test_single_member_gives_no_population(scorer, members):
    assert scorer.with_population({"ann": members["ann"]}).population is None
