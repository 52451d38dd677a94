PYTHON ?= python3
export PATH := $(CURDIR)/.venv/bin:$(PATH)
INSTALL = .venv/bin/python -m pip install --quiet --constraint constraints.txt --editable

.PHONY: run setup test test-cluster test-windows lint bench reference answers

run: setup
	.venv/bin/snakemake

setup: .venv/run.done

test: .venv/test.done
	.venv/bin/pytest --numprocesses auto --maxprocesses 4 --dist loadfile

# Needs root, and Slurm's programs: see docs/cluster.md.
test-cluster: .venv/test.done
	.venv/bin/pytest -m cluster

# Needs Wine, micromamba and binutils. The Windows Python is kept in .windows/.
test-windows: .venv/test.done .venv/windows.done
	.venv/bin/pytest -m windows

lint: .venv/lint.done
	.venv/bin/ruff check .
	.venv/bin/ruff format --check .
	.venv/bin/mypy
	.venv/bin/snakefmt --check Snakefile workflow/rules
	.venv/bin/lint-imports

# One part alone: make bench PARTS=library
bench: .venv/bench.done
	.venv/bin/python -m benchmarks $(PARTS)

# config/schema.json and docs/config.md
reference: setup
	.venv/bin/python -m logitflow.config.reference

# R's answers, which the tests compare with
answers:
	for script in tests/reference/*.R; do Rscript $$script || exit; done

.venv/bin/python:
	$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Python 3.11 or later is needed")'
	$(PYTHON) -m venv .venv

.venv/run.done: pyproject.toml constraints.txt | .venv/bin/python
	$(INSTALL) .
	touch $@

.venv/%.done: pyproject.toml constraints.txt | .venv/bin/python
	$(INSTALL) '.[$*]'
	touch $@
