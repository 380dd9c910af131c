import numpy as np
import pytest
from scipy import stats

from earmark.features.cepstra import append_deltas, warp_features


def fit_slopes(features):
    """Return the least-squares slope over five frames, with the edge frames repeated."""
    padded_features = np.pad(features, [(2, 2), (0, 0)], mode="edge")
    windows = (padded_features[start : start + 5] for start in range(len(features)))
    return np.array([np.polyfit(range(5), window, 1)[0] for window in windows])


@pytest.mark.parametrize("frame_count", [1, 3, 40])
def test_append_deltas_matches_regression_slopes(frame_count):
    features = np.random.default_rng(frame_count).standard_normal((frame_count, 5), np.float32)
    deltas = fit_slopes(features[:, :4])
    double_deltas = fit_slopes(fit_slopes(features[:, :2]))

    output = append_deltas(features, (5, 4, 2))

    np.testing.assert_allclose(output, np.hstack([features, deltas, double_deltas]), atol=1e-6)


@pytest.mark.parametrize("frame_count", [1, 50, 301, 302, 700])
def test_warp_features_returns_normal_quantile_of_rank(frame_count):
    rng = np.random.default_rng(frame_count)
    features = rng.exponential(size=(frame_count, 3)).round(2).astype(np.float32)  # with ties
    window_frames = min(301, frame_count)
    expected = np.empty_like(features)
    for frame_index in range(frame_count):
        start = np.clip(frame_index - 150, 0, frame_count - window_frames)
        ranks = (features[start : start + window_frames] < features[frame_index]).sum(axis=0)
        expected[frame_index] = stats.norm.ppf((ranks + 0.5) / window_frames)

    np.testing.assert_allclose(warp_features(features), expected, atol=1e-6)
