PYTHON ?= python3
BIN := .venv/bin

.PHONY: install demo test test-all lint benchmark gpu-check

install: .venv/with-dev

demo: .venv/with-dev
	mkdir -p out
	$(BIN)/playlens compare trex --out out/demo.mp4 --force

test: .venv/with-dev
	$(BIN)/pytest -q -n auto --maxprocesses 4 -m "not extended"

# Also the tests that need a download, a browser, a display server or a server binary.
test-all: .venv/with-extended
	$(BIN)/pytest -q -n auto --maxprocesses 4 -rs

lint: .venv/with-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

benchmark: .venv/with-dev
	$(BIN)/python -m benchmarks

gpu-check: .venv/with-dev
	$(BIN)/playlens list | grep -E "^Device: (cuda|mps)" || { echo "error: no CUDA or MPS device was found." >&2; exit 1; }
	$(BIN)/pytest -q -rs -m gpu
	$(BIN)/python -m benchmarks pocket smollm qwen strands --json out/gpu-check.json

.venv/with-%: pyproject.toml constraints.txt
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable ".[$*]"
	touch $@
