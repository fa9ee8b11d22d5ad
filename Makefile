PYTHON ?= python3
VENV ?= .venv
EXTRAS ?= test,lint
GRAPHITI_PYTHON ?= $(shell python3.12 -V >/dev/null 2>&1 && echo python3.12 || echo $(PYTHON))
BIN := $(VENV)/bin
PYTEST := $(BIN)/pytest -q -n 2 --dist worksteal

# The tests start many processes, and without bytecode each would compile the package again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test test-slow test-all test-ladybug lint reference bench serve-mem0 serve-graphiti

demo: $(VENV)/.library
	@$(BIN)/graphmem demo

test: $(VENV)/.installed
	$(PYTEST) -m "not slow" $(ARGS)

test-slow: $(VENV)/.installed
	$(PYTEST) -m slow $(ARGS)

test-all: $(VENV)/.installed
	$(PYTEST) $(ARGS)

# Ladybug has an environment of its own, so that the other shows that graphmem works without it.
NOT_ABOUT_THE_ENGINE := experience ingest lab recall runs/tools text values
test-ladybug:
	GRAPHMEM_ENGINE=ladybug $(MAKE) test-all VENV=.venv-ladybug EXTRAS=test,ladybug ARGS="$(NOT_ABOUT_THE_ENGINE:%=--ignore tests/%) -k 'not postgres and not schemathesis and not commands_give' $(ARGS)"

bench: $(VENV)/.installed .venv-graphiti/.installed .venv-raphtory/.installed .venv-duckdb/.installed
	@$(MAKE) --silent .venv-ladybug/.installed VENV=.venv-ladybug EXTRAS=test,ladybug
	@$(BIN)/python -m pip install --quiet "matplotlib>=3.8,<4"
	$(BIN)/python -m benchmarks.speed $(ARGS)

PEER_raphtory := raphtory==0.17.0
PEER_duckdb := duckdb==2.0.1
PEER_mem0 := "mem0ai[nlp]==2.2.1" "fastembed>=0.3,<1"
.venv-raphtory/.installed .venv-duckdb/.installed .venv-mem0/.installed: .venv-%/.installed:
	$(PYTHON) -m venv .venv-$*
	.venv-$*/bin/python -m pip install --quiet $(PEER_$*) pandas
	@touch $@

# Graphiti's faster back end, falkordblite, needs Python 3.12 and a compiler. Without them it runs on kuzu.
.venv-graphiti/.installed:
	$(GRAPHITI_PYTHON) -m venv .venv-graphiti
	.venv-graphiti/bin/python -m pip install --quiet "graphiti-core[kuzu]==0.31.2" httpx
	-.venv-graphiti/bin/python -m pip install --quiet falkordblite
	@touch $@

# Each serves a peer on the black-box routes, for `graphmem eval --peer`.
serve-mem0 serve-graphiti: serve-%: .venv-%/.installed
	@.venv-$*/bin/python -m pip install --quiet --editable .
	.venv-$*/bin/python -m benchmarks.peers.$* $(ARGS)

reference: $(VENV)/.installed
	$(BIN)/python -m scripts.reference

lint: $(VENV)/.installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

$(VENV)/.installed: $(VENV)/.library
	@$(BIN)/python -m pip install --quiet --editable ".[$(EXTRAS)]"
	@touch $@

$(VENV)/.library: pyproject.toml
	@echo "Setting up $(VENV) ..."
	@$(PYTHON) -m venv $(VENV)
	@$(BIN)/python -m pip install --quiet --editable .
	@touch $@
