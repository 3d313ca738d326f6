# The C library, and the Python and C++ layers over it. Each folder's Makefile says what it needs.
# To leave one out, name the others: make test LANGUAGES="c python"

LANGUAGES = c python cpp
PREFIX ?= /usr/local

.PHONY: build install test lint bench clean

build test lint bench:
	set -e; for language in $(LANGUAGES); do $(MAKE) -C $$language $@; done

clean:
	rm -rf $(LANGUAGES:=/build)

# The Python package is installed with pip.
install:
	set -e; for language in $(filter-out python,$(LANGUAGES)); do $(MAKE) -C $$language install PREFIX="$(abspath $(PREFIX))"; done
