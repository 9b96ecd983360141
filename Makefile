PYTHON ?= python3
BIN := .venv/bin

.PHONY: install install-peers demo lint test

install: .venv/installed

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable ".[dev]"
	touch $@

install-peers: .venv/peers-installed

# The peers pin old versions of Gymnasium and MuJoCo, so pip must not follow their requirements.
.venv/peers-installed: .venv/installed
	$(BIN)/pip install --quiet --constraint constraints.txt --editable ".[peers]"
	$(BIN)/pip install --quiet --no-deps safety-gymnasium==1.0.0 omnisafe==0.5.0
	touch $@

demo: install
	$(BIN)/crl demo maze --out runs/demo-$(shell date +%Y%m%d-%H%M%S)

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

test: lint install-peers
	$(BIN)/pytest --numprocesses auto --maxprocesses 4
