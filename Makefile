# Each target sets up what it needs in .venv. All need Python 3.11 or later and a C compiler.

SYSTEM_PYTHON ?= python3
VENV := .venv
PYTHON := $(CURDIR)/$(VENV)/bin/python
INSTALL := $(PYTHON) -m pip install --quiet --disable-pip-version-check
export PATH := $(CURDIR)/$(VENV)/bin:$(PATH)

.PHONY: help install demo test test-cluster test-asan soak lint kafka bench clean

help: ## List these targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / {printf "make %-13s %s\n", $$1, $$2}' Makefile

install: $(VENV)/kernels ## Install the streamer command in .venv/bin

demo: install ## Watch a new class being found in a synthetic stream
	streamer demo

test: install $(VENV)/dev.extra ## Run the tests; TESTS=tests/records picks some
	$(PYTHON) -m pytest $(TESTS)

test-cluster: install $(VENV)/dev.extra ## Run a learner and scorers on a real broker
	$(PYTHON) -m pytest tests/cluster

test-asan: install $(VENV)/dev.extra ## Run the kernels' tests under AddressSanitizer
	tests/under_asan.sh

soak: install $(VENV)/dev.extra ## Kill the daemon 100 times under load on a real broker
	$(PYTHON) -m tests.soak

lint: $(VENV)/dev.extra ## Check formatting, lint rules and types
	$(PYTHON) -m ruff format --check .
	$(PYTHON) -m ruff check .
	$(PYTHON) -m mypy

kafka: $(VENV)/installed ## Run Apache Kafka on 127.0.0.1:9092 (needs Java 17 and Maven)
	$(PYTHON) -m tests.support.broker

bench: install $(VENV)/dev.extra $(VENV)/bench.extra ## Measure speed beside peers; PARTS=kafka picks some
	$(PYTHON) -m benchmarks $(PARTS)

clean: ## Remove .venv and everything built
	rm -rf $(VENV) build dist *.egg-info streamer/kernels/*.so

$(VENV)/installed: pyproject.toml
	@$(SYSTEM_PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11))' || \
		{ echo "Python 3.11 or later is needed: try make SYSTEM_PYTHON=python3.11"; exit 1; }
	@echo "Installing into $(VENV) and compiling the kernels. This is done once."
	$(SYSTEM_PYTHON) -m venv $(VENV)
	$(INSTALL) "setuptools>=77" "cython>=3.1"
	$(INSTALL) --no-build-isolation --editable .
	@touch $@ $(VENV)/kernels

# Make does not notice that the rule above has just compiled them, so look again.
$(VENV)/kernels: setup.py $(wildcard core_ext/* core_ext/*/*) | $(VENV)/installed
	@[ -e $@ ] && [ -z "$$(find $^ -newer $@)" ] || $(PYTHON) setup.py --quiet build_ext --inplace
	@touch $@

# The name finds the copy that is already installed, so nothing is compiled again.
$(VENV)/%.extra: $(VENV)/installed
	$(INSTALL) "solhs-streamer[$*]"
	@touch $@
