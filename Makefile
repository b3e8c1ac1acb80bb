PYTHON ?= python3
BIN := .venv/bin
PYTEST := $(BIN)/pytest -q -n auto --maxprocesses 4 -rs

.PHONY: install demo test test-extended test-all lint benchmark gpu-check
.PRECIOUS: .venv/with-%

install: .venv/with-dev

demo: .venv/product
	mkdir -p out
	$(BIN)/playlens compare trex --out out/demo.mp4 --force

test: .venv/with-dev
	$(PYTEST) -m "not extended"

# The tests that need a download, a browser, a display server or a server binary.
test-extended: .venv/with-extended
	$(PYTEST) -m extended

test-all: test test-extended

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

define install
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable "$(1)"
	touch $@
endef

.venv/product: pyproject.toml constraints.txt
	$(call install,.)

.venv/with-%: pyproject.toml constraints.txt
	$(call install,.[$*])
