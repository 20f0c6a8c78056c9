PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/.installed

export KEDRO_DISABLE_TELEMETRY := true
export MLFLOW_DISABLE_TELEMETRY := true

.PHONY: install run test lint viz mlflow notebook docs

install: $(INSTALLED)

$(INSTALLED): pyproject.toml constraints.txt
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable ".[dev]"
	touch $@

# Another study: make run STUDY=quick
run: install
	$(BIN)/kedro run $(if $(STUDY),--env $(STUDY))

test: install
	$(BIN)/pytest --numprocesses 2 --dist worksteal

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy src

viz: install
	$(BIN)/kedro viz run $(if $(STUDY),--env $(STUDY))

mlflow: install
	MLFLOW_SERVER_ENABLE_JOB_EXECUTION=false $(BIN)/mlflow ui --workers 1 --backend-store-uri sqlite:///data/mlflow.db

notebook: install
	$(BIN)/jupyter lab notebooks

# Redraws the docs' tables and figures from docs/results/.
docs: install
	$(BIN)/python -m scripts.render_docs
