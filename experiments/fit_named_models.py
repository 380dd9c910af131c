"""Fit `data/compensation.json`, and with --retrain first rebuild the named models' other files.

Back ends and calibrations are trained on training audio. The score compensation is fitted on the
dev domains, so `cross_domain.py` evaluates each domain with constants fitted without it.
"""

import json

from harness.base_models import load_base_model
from harness.benchmark import Benchmark, create_argument_parser
from harness.calibration_offsets import fit_calibration_offsets
from harness.compensation_fit import PARAMETERS, fit_compensation_constants
from harness.compensation_trials import collect_trial_subsets, load_all_domains

import earmark
from earmark.models.paths import BUILT_IN_MODEL_PATH
from earmark.models.registry import COMPENSATION_PATH, MODELS
from earmark.serialization import flatten_record

MODEL_NAMES = ["neural", "telephone"]


def save_calibration(name: str, model: earmark.Model) -> None:
    """Write the JSON file from which `build_model_record` prepares the model `name`."""
    records = {"calibration": model.calibration, "provenance": model.provenance}
    constants = {key: flatten_record(record, {}) for key, record in records.items()}
    MODELS[name].constants_path.write_text(json.dumps(constants, indent=1) + "\n")


def save_compensation(name: str, model: earmark.Model) -> None:
    constants = json.loads(COMPENSATION_PATH.read_text())
    constants[name] = {
        field: getattr(model.compensation, field) for field in ["impostor_std", *PARAMETERS]
    }
    COMPENSATION_PATH.write_text(json.dumps(constants, indent=1) + "\n")


def main() -> None:
    parser = create_argument_parser(__doc__)
    parser.add_argument("--only", choices=MODEL_NAMES, help="the model to build; default: both")
    parser.add_argument("--retrain", action="store_true", help="train back ends and calibrations")
    arguments = parser.parse_args()
    benchmark = Benchmark(arguments)
    for name in [arguments.only] if arguments.only else MODEL_NAMES:
        model = load_base_model(benchmark, name) if arguments.retrain else earmark.Model.load(name)
        domains = load_all_domains(benchmark, model)
        if arguments.retrain and name == "neural":
            model = fit_calibration_offsets(model, collect_trial_subsets(model, domains))
            save_calibration(name, model)
        model = fit_compensation_constants(model, collect_trial_subsets(model, domains))
        save_compensation(name, model)
        if arguments.retrain and name == "telephone":
            model.save(BUILT_IN_MODEL_PATH)


if __name__ == "__main__":
    main()
