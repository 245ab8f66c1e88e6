# Paths stay relative, so that the checkout may sit in a folder with spaces in its name.
BIN := .venv/bin

.PHONY: help setup demo kubernetes test lint sanity smoke build pins

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z]+:.*## / {printf "make %-10s %s\n", $$1, $$2}' Makefile

setup: ## Install the pinned tools into .venv (PYTHON=... chooses the interpreter)
	@scripts/setup.sh

demo: setup ## Show a cluster's life in the sandbox (SPEC=my.yml rehearses your own spec)
	@$(BIN)/python -m demo $${SPEC:+"$$SPEC"}

kubernetes: setup ## Fetch the Kubernetes API server that the tests use into .cache
	@$(BIN)/python -m scripts.fetch_kubernetes

test: kubernetes ## Run the tests (ARGS=... goes to pytest)
	$(BIN)/python -m pytest -n 2 $(ARGS)

lint: setup ## Run ruff, mypy, ansible-lint and antsibull-docs
	@scripts/lint.sh

sanity: setup ## Run ansible-test sanity
	@scripts/sanity.sh

smoke: setup ## Run the demo on the oldest and the newest supported ansible-core
	@scripts/smoke.sh

build: setup ## Build the collection's tarball into dist/
	@scripts/build.sh dist

pins: setup ## Compile requirements/dev.txt (ARGS=--upgrade moves every pin)
	$(BIN)/uv pip compile --quiet --universal --python-version 3.11 --only-binary :all: --no-header --no-annotate \
		requirements/dev.in --output-file requirements/dev.txt $(ARGS)
