"""Train the neural preset on the `calls` benchmark, and evaluate it on that and other domains."""

from dataclasses import replace

from harness.benchmark import Benchmark, create_argument_parser
from harness.cosine_baseline import compute_baseline_scores
from harness.datasets import BENCHMARK_DOMAINS, REAL_DOMAINS
from harness.domain_trials import load_domain
from harness.error_rates import format_eer, format_error_rates
from harness.tables import publish_table

import earmark
from earmark.metrics.costs import DEFAULT_THRESHOLD


def main() -> None:
    benchmark = Benchmark(create_argument_parser(__doc__).parse_args())
    released_model = earmark.Model.load("neural")
    trained_model = benchmark.load_or_train_model("neural-calls", "calls_train", "neural")
    rows = []
    for name in REAL_DOMAINS + BENCHMARK_DOMAINS:
        # Both models have the same encoder, so the released model's cached evidence applies.
        run = replace(load_domain(name, benchmark, released_model).run, model=trained_model)
        llrs = run.scores()
        target_mask = run.trials.key
        error_rates = format_error_rates(llrs >= DEFAULT_THRESHOLD, target_mask)
        baseline_eer = format_eer(compute_baseline_scores(run), target_mask)
        rows.append([f"`{name}`", error_rates, format_eer(llrs, target_mask), baseline_eer])
    publish_table("trained", ["Audio", "Errors", "EER %", "Plain cosine's"], rows)


if __name__ == "__main__":
    main()
