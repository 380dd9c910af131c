"""The accuracy of the built-in model on real speech."""

import numpy as np

import earmark
from support.files import get_shared_path


def test_built_in_model_meets_error_rate_bounds():
    corpus = earmark.read_corpus(get_shared_path("corpus/dev"))
    recordings = [recording for recording in corpus.recordings if recording.id.endswith("/00.opus")]
    recording_ids = [recording.id for recording in recordings]
    speakers = np.array([recording.speaker for recording in recordings])
    model_indices, test_indices = np.triu_indices(len(recordings), 1)
    is_target = speakers[model_indices] == speakers[test_indices]
    trials = earmark.Trials(recording_ids, recording_ids, model_indices, test_indices, is_target)

    llrs = earmark.Run.prepare(earmark.Model.load(), corpus, trials).scores()

    metrics = earmark.Metrics(llrs[is_target], llrs[~is_target])
    miss_rate, false_accept_rate = metrics.rates(np.log(9.9))
    assert len(metrics.targets) > 60
    assert metrics.eer < 0.06
    assert miss_rate < 0.2
    assert false_accept_rate < 0.01
