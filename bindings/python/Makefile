# Needs Go, a C compiler, and a Python with its headers, numpy, setuptools, wheel and pip.
# test also needs pytest and git, and lint needs mypy, ruff and clang-format.

PYTHON ?= /usr/bin/python3
RUFF ?= ruff
BUILT = PYTHONPATH=$(CURDIR)/build/site

.PHONY: build wheel test lint bench clean

# Both packages, ready to import, in build/site.
build:
	$(PYTHON) setup.py -q build --build-lib build/site

wheel:
	$(PYTHON) -m pip wheel --no-build-isolation --no-deps --wheel-dir dist .

test: build
	$(BUILT) $(PYTHON) -m pytest -q $(PYTEST_FLAGS)

lint:
	$(RUFF) check
	$(RUFF) format --check
	$(RUFF) check --config pyproject.toml ../cpp/tests
	$(PYTHON) -m mypy
	clang-format --dry-run --Werror native/*.[ch]
	$(CC) -std=gnu11 -fsyntax-only -Wall -Wextra -Wshadow -Werror -I../c/include \
		-isystem "$$($(PYTHON) -c 'import sysconfig; print(sysconfig.get_path("include"))')" native/*.c

bench: build
	$(BUILT) $(PYTHON) bench/bench.py $(ROWS)

clean:
	rm -rf build dist src/*.egg-info
