PYTHON ?= python$(shell cat .python-version)
BIN := $(CURDIR)/.venv/bin
UV := "$(BIN)/uv"
export PATH := $(BIN):$(PATH)

.PHONY: repro install test test-slow bench lint generate lock

# Quiet DVC leaves only the stages' own messages.
repro: .venv/installed | data/raw.dvc data/external.dvc
	@"$(BIN)/dvc" repro --quiet || { echo "For DVC's own messages, run .venv/bin/dvc repro"; exit 1; }
	@echo
	@"$(BIN)/cogledger" runs --top 5
	@echo
	@echo "Next: open reports/index.html, or run .venv/bin/cogledger ui"

install: .venv/installed

test: .venv/installed
	"$(BIN)/pytest" -n 2 --dist loadfile --no-loadscope-reorder

test-slow: .venv/installed
	"$(BIN)/pytest" -m slow -s

# `make bench ONLY="frames server"` runs some of them.
bench: .venv/installed
	"$(BIN)/python" -m benchmarks $(ONLY)

lint: .venv/installed
	"$(BIN)/ruff" check .
	"$(BIN)/ruff" format --check .
	"$(BIN)/mypy" src
	"$(BIN)/lint-imports" --no-cache

# Rewrites the root study's files and the reference pages from the catalog.
generate: .venv/installed
	"$(BIN)/python" -m docs.generate

# The lock has versions only, and serves as constraints. It leaves the CUDA libraries to torch,
# so that it fits any platform, package index and build of torch.
lock: .venv/installed
	$(UV) pip compile --quiet --all-extras --no-header --no-annotate pyproject.toml > .venv/lock
	sed -E 's/\+.*//; /^(nvidia-|cuda-|triton=)/d' .venv/lock > requirements.lock

# The demo's audio can differ between processors, so its hash is not in git.
data/raw.dvc: | data/raw
	@"$(BIN)/dvc" add --quiet data/raw

data/external.dvc: | .venv/installed
	@mkdir -p data/external
	@cp src/cogledger/pipeline/template/data/external/README.md data/external
	@"$(BIN)/dvc" add --quiet data/external

data/raw: | .venv/installed
	@echo "Generating the demo corpus."
	@"$(BIN)/python" -c "import pathlib, cogledger.demo.corpus as c; c.write_demo_corpus(pathlib.Path('$@'))"

.venv/installed: requirements.lock pyproject.toml
	@echo "Installing into .venv."
	@$(PYTHON) -m venv .venv
	@"$(BIN)/python" -m pip install --quiet --constraint requirements.lock uv
	@$(UV) pip install --quiet --python .venv --constraint requirements.lock --editable '.[dev]'
	@touch $@
