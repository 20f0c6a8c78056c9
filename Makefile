PYTHON ?= python3
BIN := .venv/bin
# pip would compile every module. Python compiles only those it imports, unless it is told not to.
COMPILE := $(if $(PYTHONDONTWRITEBYTECODE),--compile,--no-compile)
INSTALL := $(BIN)/python -m pip install --quiet $(COMPILE) --constraint constraints.txt --editable

export KEDRO_DISABLE_TELEMETRY := true
export MLFLOW_DISABLE_TELEMETRY := true

.PHONY: install run test test-firefox lint viz mlflow notebook docs site browser robot

install: .venv/.installed

.venv/.installed: pyproject.toml constraints.txt
	test -x $(BIN)/python || { $(PYTHON) scripts/check_platform.py && $(PYTHON) -m venv .venv; }
	$(INSTALL) .
	touch $@

# One of pyproject.toml's extras.
.venv/.installed-%: .venv/.installed
	$(INSTALL) ".[$*]"
	touch $@

# It uses every core, and resumes. Another study: make run STUDY=quick
run: install $(if $(filter pick_and_place%,$(STUDY)),robot)
	$(BIN)/usn sweep --workers auto $(if $(STUDY),--env $(STUDY))

# MuJoCo and Gymnasium-Robotics, for `make run STUDY=pick_and_place`.
robot: .venv/.installed-robot

# Dozens of commands import usn, and PYTHONDONTWRITEBYTECODE would have each compile it again.
test: .venv/.installed-test
	$(BIN)/python -m compileall -q src
	$(BIN)/pytest --numprocesses 2 --dist worksteal

# The review page's tests once more, in Firefox.
test-firefox: .venv/.installed-test
	USN_BROWSER=firefox $(BIN)/pytest --numprocesses 2 tests/review

# The review page's tests are skipped without one.
browser: .venv/.installed-test
	scripts/install_browser.sh

lint: .venv/.installed-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy src
	$(BIN)/lint-imports --no-cache

viz: install
	$(BIN)/kedro viz run $(if $(STUDY),--env $(STUDY))

mlflow: install
	$(BIN)/usn mlflow $(if $(STUDY),--env $(STUDY))

notebook: .venv/.installed-notebook
	$(BIN)/jupyter lab notebooks

# The manual, in build/site/. A broken link fails it.
site: .venv/.installed-site
	$(BIN)/zensical build --clean --strict

# Redraws the docs' tables and figures from docs/results/.
docs: install
	$(BIN)/python -m scripts.render_docs
