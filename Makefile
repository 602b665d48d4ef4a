# Each target sets up what it needs, in .venv.
PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test examples check lowest wheel reference bench

demo: .venv/.ltr
	HF_HUB_OFFLINE=1 $(BIN)/ltr experiment demo --studies

test: .venv/.dev
	$(BIN)/pytest -q -n auto --dist loadfile

examples: .venv/.dev
	LTR_SLOW_EXAMPLES=1 $(BIN)/pytest -q -n auto tests/test_docs.py tests/web/test_tutorial.py
	LTR_BROWSER=firefox $(BIN)/pytest -q -n auto --dist loadfile tests/web

check: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

lowest: .venv/.dev
	.ci/lowest

wheel: .venv/.dev
	.ci/wheel

reference: .venv/.dev
	$(BIN)/python docs/reference.py > docs/reference.md

bench: .venv/.bench
	$(BIN)/python -m benchmarks

$(BIN)/uv:
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --disable-pip-version-check --constraint constraints.txt uv

# The stamp's name is the extra to install; .ltr stands for none.
.venv/.ltr .venv/.dev .venv/.bench: .venv/.%: pyproject.toml constraints.txt | $(BIN)/uv
	$(BIN)/uv pip install --quiet --python $(BIN)/python --compile-bytecode \
		--constraint constraints.txt --editable '.$(if $(filter ltr,$*),,[$*])'
	touch $@
