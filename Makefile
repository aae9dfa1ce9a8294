PYTHON ?= python3
VENV ?= .venv
export PATH := $(abspath $(VENV))/bin:$(PATH)

# Scenarios named system_* need the test guest; the others run on loopback without root.
SCENARIOS := $(filter-out system_%,$(notdir $(patsubst %/molecule.yml,%,$(wildcard extensions/molecule/*/molecule.yml))))

.PHONY: demo test lint pytest molecule test-system

demo: $(VENV)/.runtime
	$(VENV)/bin/ansible-playbook evenkeel.cluster.demo

test: lint pytest molecule

lint: $(VENV)/.dev
	$(VENV)/bin/ruff check .
	$(VENV)/bin/ruff format --check .
	$(VENV)/bin/mypy
	$(VENV)/bin/ansible-lint

pytest: $(VENV)/.dev
	$(VENV)/bin/pytest -q -n 2 --dist worksteal

molecule: $(VENV)/.dev
	printf '%s\n' $(SCENARIOS) | xargs -P 2 -n 1 $(VENV)/bin/molecule test -s

test-system: $(VENV)/.dev
	tests/system/run

$(VENV)/.runtime: pyproject.toml requirements-dev.txt
	$(PYTHON) -m venv $(VENV)
	$(VENV)/bin/pip install -q --disable-pip-version-check -c requirements-dev.txt -e .
	touch $@

$(VENV)/.dev: $(VENV)/.runtime
	$(VENV)/bin/pip install -q --disable-pip-version-check -r requirements-dev.txt
	touch $@
