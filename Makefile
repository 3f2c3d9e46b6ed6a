# Needs only make and Python 3.11 or newer. To choose the interpreter: make PYTHON=python3.13 test
PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/installed

.PHONY: help install demo test lint bench soak rasa

help:
	@echo "make demo     learn from synthetic bus enquiries, run a live trial and print the report"
	@echo "make test     run the tests"
	@echo "make lint     check style, formatting and types"
	@echo "make bench    measure speed and memory"
	@echo "make soak     run the long endurance test"
	@echo "make rasa     talk to a real Rasa bot through the policy: BOT=folder RASA_PYTHON=python3.10"
	@echo "make install  only set up .venv, as the others do when they need to"

install: $(INSTALLED)

$(INSTALLED): pyproject.toml constraints.txt
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("Python 3.11 or newer is needed: set PYTHON")'
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --disable-pip-version-check -c constraints.txt -e '.[dev]'
	touch $@

demo: $(INSTALLED)
	$(BIN)/apfsba demo

test: $(INSTALLED)
	$(BIN)/pytest -n auto

# The root is the package apfsba whatever the checkout is called, so mypy reads it through a link of that name.
# The link makes a loop in the tree, so it is removed afterwards.
lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	mkdir -p build/mypy
	cd build/mypy && ln -sfn ../.. apfsba && trap 'rm apfsba' EXIT && \
		MYPYPATH=. ../../$(BIN)/mypy --config-file ../../pyproject.toml -p apfsba

bench: $(INSTALLED)
	$(BIN)/python -m benchmarks

soak: $(INSTALLED)
	$(BIN)/python tests/soak.py

# Rasa 3.6 needs Python 3.10, so it gets an environment of its own. RASA_ENV may name one that has Rasa already.
RASA_PYTHON ?= python3.10
RASA_ENV ?= build/rasa

$(RASA_ENV)/bin/rasa:
	$(RASA_PYTHON) -m venv "$(RASA_ENV)"
	"$(RASA_ENV)/bin/python" -m pip install --quiet --disable-pip-version-check rasa==3.6.21

ifneq ($(filter rasa,$(MAKECMDGOALS)),)
$(if $(BOT),,$(error Name the folder of a Rasa bot: make rasa BOT=folder))
endif

rasa: $(INSTALLED) $(RASA_ENV)/bin/rasa
	$(BIN)/python tests/real_rasa.py "$(BOT)" "$(RASA_ENV)/bin/rasa"
