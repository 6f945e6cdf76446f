PYTHON ?= python3
CORES ?= all
# More arguments for snakemake, such as ARGS="--configfile config/beyond.yaml".
ARGS ?=

RUN = .venv/bin/python -m
PYTEST = $(RUN) pytest --numprocesses auto --maxprocesses 8 --dist worksteal
# The folder counts too: a copied .venv would keep running the source of the original.
FINGERPRINT = pwd | cat - pyproject.toml requirements.txt | cksum

.PHONY: results docs test test-workflow setup setup-tests

results: setup
	$(RUN) snakemake --cores $(CORES) $(ARGS)

# Makes the runs in results/ the published reference, and copies their figures and tables into the manual.
docs: setup
	.venv/bin/python docs/publish.py results
	.venv/bin/python docs/refresh.py results

test: setup-tests
	$(RUN) ruff check
	$(RUN) ruff format --check
	$(RUN) mypy
	$(PYTEST) --ignore tests/study/workflow

# These drive the real snakemake, which takes seconds to start.
test-workflow: setup-tests
	$(PYTEST) tests/study/workflow

setup:
	@$(call install,.,run)

setup-tests:
	@$(call install,.[test],test)
	@cp .venv/installed-test .venv/installed-run

# Installs $(1) in .venv, unless .venv/installed-$(2) says that nothing has changed since it was.
define install
[ "$$($(FINGERPRINT))" = "$$(cat .venv/installed-$(2) 2>/dev/null)" ] || { \
  $(PYTHON) -c 'import sys; (3, 11) <= sys.version_info < (3, 15) or sys.exit("reltask needs Python 3.11 to 3.14. Name one: make PYTHON=python3.12")' && \
  echo "Installing reltask in .venv" && $(PYTHON) -m venv .venv && \
  $(RUN) pip install --quiet --disable-pip-version-check --constraint requirements.txt --editable '$(1)' && \
  $(FINGERPRINT) > .venv/installed-$(2); }
endef
