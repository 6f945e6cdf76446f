PYTHON ?= python3
CORES ?= all
# More arguments for snakemake, such as ARGS="--configfile config/beyond.yaml".
ARGS ?=

RUN = .venv/bin/python -m
# The folder counts too: a copied .venv would keep running the source of the original.
FINGERPRINT = pwd | cat - pyproject.toml requirements.txt | cksum

.PHONY: results test setup install

results: setup
	$(RUN) snakemake --cores $(CORES) $(ARGS)

test: setup
	$(RUN) ruff check
	$(RUN) ruff format --check
	$(RUN) mypy
	$(RUN) pytest --numprocesses auto --maxprocesses 8 --dist worksteal

setup:
	@[ "$$($(FINGERPRINT))" = "$$(cat .venv/fingerprint 2>/dev/null)" ] || $(MAKE) --no-print-directory install

install:
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("reltask needs Python 3.11 or newer. Name one: make PYTHON=python3.12")'
	$(PYTHON) -m venv .venv
	$(RUN) pip install --quiet --disable-pip-version-check --constraint requirements.txt --editable '.[test]'
	@$(FINGERPRINT) > .venv/fingerprint
