PYTHON ?= python$(shell cat .python-version)
BIN = .venv/bin

.PHONY: demo test lint lint-page reference model

demo: .venv/base
	$(BIN)/earmark demo

test: .venv/test
	$(BIN)/pytest -n auto --maxprocesses 4 --dist loadfile

lint: .venv/lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

lint-page:
	npx --yes eslint@10 src/earmark/server/static

reference: .venv/lint
	$(BIN)/pdoc earmark --docformat google --no-show-source --output-directory build/reference

# Rebuilds the bundled files of the two named models. docs/accuracy.md describes both directories.
model: .venv/base
	$(BIN)/python scripts/make_reference_clips.py ../shared/domains/train/world-crowd
	rm -f out/*-base.safetensors
	$(BIN)/python experiments/fit_named_models.py --retrain $(BENCHMARK) --scenes $(SCENES)

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/base: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable .
	touch $@

.venv/test: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable ".[test]"
	touch $@ .venv/base

.venv/lint: .venv/test
	$(BIN)/pip install --quiet --editable ".[lint]"
	touch $@
