PYTHON ?= python$(shell cat .python-version)
BIN := .venv/bin

.PHONY: demo test lint bench pins check-pins system

demo: .venv/.has-product | system
	$(BIN)/reportgen run
	$(BIN)/reportgen run --airline-demo

test: .venv/.has-test | system
	$(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist worksteal

lint: .venv/.has-test .venv/.has-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/python scripts/check_cycles.py

DATA ?= $(if $(REPORTGEN_TEST_DATA),$(REPORTGEN_TEST_DATA),data)
bench: .venv/.has-bench | system
	$(BIN)/python -m benchmarks.speed $(DATA)

pins: $(BIN)/uv
	$(BIN)/uv pip compile pyproject.toml --quiet --all-extras --universal --python-version $(shell cat .python-version) \
		--no-header --no-annotate --output-file constraints.txt

check-pins: $(BIN)/uv
	sh scripts/check-pins.sh $(BIN)/uv

system:
	@sh scripts/install-system-packages.sh $(PYTHON)

$(BIN)/uv: | system
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet uv

# Compiling bytecode now saves each worker several seconds on the first run.
.venv/.has-%: pyproject.toml constraints.txt | $(BIN)/uv
	$(BIN)/uv pip install --quiet --python .venv --compile-bytecode --constraints constraints.txt \
		--editable ".$(if $(filter product,$*),,[$*])"
	$(BIN)/python -m compileall -q reportgen
	@touch $@
