PYTHON ?= python3
# A release of ansible-core, such as 2.18. Left empty, it is the newest that PYTHON can run.
CORE ?=
VENV ?= .venv$(CORE:%=-%)
PIP_INSTALL = $(VENV)/bin/pip install -q --disable-pip-version-check $(CORE:%='ansible-core==%.*')
export PATH := $(abspath $(VENV))/bin:$(PATH)
QUIET = ANSIBLE_DISPLAY_SKIPPED_HOSTS=false ANSIBLE_INVENTORY_UNPARSED_WARNING=false ANSIBLE_LOCALHOST_WARNING=false

# Scenarios named system_* need the test guest; the others run on loopback without root.
SCENARIOS := $(filter-out system_%,$(notdir $(patsubst %/molecule.yml,%,$(wildcard extensions/molecule/*/molecule.yml))))

.PHONY: demo test lint pytest molecule test-system release-checks sanity

demo: $(VENV)/.runtime
	$(QUIET) $(VENV)/bin/ansible-playbook evenkeel.cluster.demo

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

release-checks: $(VENV)/.dev $(VENV)/importer/.ready
	$(VENV)/bin/ansible-lint
	tests/sanity/run release $(abspath $(VENV))/importer

# The other sanity tests too, for which ansible-test downloads pip from Ansible's own server.
sanity: $(VENV)/.runtime
	tests/sanity/run online

$(VENV)/.runtime: pyproject.toml requirements-dev.txt
	$(PYTHON) -m venv $(VENV)
	$(PIP_INSTALL) -c requirements-dev.txt -e .
	touch $@

$(VENV)/.dev: $(VENV)/.runtime
	$(PIP_INSTALL) -r requirements-dev.txt
	touch $@

# galaxy-importer needs an older ansible-lint than ours.
$(VENV)/importer/.ready: $(VENV)/.runtime
	$(PYTHON) -m venv $(@D)
	$(@D)/bin/pip install -q --disable-pip-version-check galaxy-importer==0.4.44
	touch $@
