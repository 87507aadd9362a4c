PYTHON ?= python3
# On Linux, PyPI's torch brings several GB of CUDA. For the CPU build, set
# TORCH_INDEX=https://download.pytorch.org/whl/cpu
TORCH_INDEX ?=
BIN := .venv/bin
READY := .venv/.ready
JS_READY := node_modules/.package-lock.json

.PHONY: book test downloads lint lab bench setup clean

book: $(READY)
	$(BIN)/jupyter-book build . --warningiserror --keep-going

test: $(READY)
	OMP_NUM_THREADS=1 $(BIN)/python -m pytest -n 2 --dist loadfile
	$(MAKE) book
	$(BIN)/python -m pytest -n 2 -m site tests

# It needs the network, and installs what a reader would.
downloads: book
	$(BIN)/python -m pytest -m downloads tests/test_downloads.py

lint: $(READY) $(JS_READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	for chapter in chapters/index.md chapters/weak_directions.md chapters/your_table.md chapters/*/*.md; do \
	  $(BIN)/jupytext --quiet --to ipynb --output - $$chapter | \
	  $(BIN)/ruff check --quiet --stdin-filename $${chapter%.md}.ipynb || exit 1; \
	done
	$(BIN)/mypy
	npm run --silent lint

lab: $(READY)
	$(BIN)/python .binder/prepare.py
	$(BIN)/jupyter lab --ServerApp.root_dir=notebooks --LabApp.default_url=/lab/tree/START.md

bench: $(READY)
	$(BIN)/python -m benchmarks
	$(BIN)/python -m benchmarks.book
	$(BIN)/python -m benchmarks.site
	$(BIN)/python -m benchmarks.grading
	$(BIN)/python -m benchmarks.course

setup: $(READY)

# The pip of Debian 12, 23.0.1, cannot install from PyTorch's index.
$(READY): requirements.txt pyproject.toml
	@$(PYTHON) .ci/supported.py
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --upgrade pip
	$(if $(TORCH_INDEX),$(BIN)/python -m pip install --index-url "$(TORCH_INDEX)" $$(grep '^torch==' requirements.txt))
	$(BIN)/python -m pip install -r requirements.txt
	touch $@

# Only `make lint` needs Node.
$(JS_READY): package-lock.json
	npm ci --no-audit --no-fund

clean:
	rm -rf _build
