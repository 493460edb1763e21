# Every target installs what it needs into .venv.
# To use an environment that you keep yourself, name it: make test VENV=path/to/it

PYTHON ?= python3
BIN := $(or $(VENV),.venv)/bin

# $(call extras,a b): the prerequisites that install these extras, unless VENV is given.
extras = $(if $(VENV),,$(addprefix .venv/with-,$(1)))

.PHONY: demo paper senses identification test lint benchmark clean

demo: $(call extras,nothing)
	$(BIN)/python -m crfrank demo --plot build/sweep.svg

# Versley's tables and figure: make paper CORPUS=tuebadz.xml ARGS="--wordnet germanet/"
CORPUS ?= data
paper: $(call extras,nothing)
	$(BIN)/python -m crfrank connectives paper "$(CORPUS)" --output build/paper $(ARGS)

# Bourgonje and Stede's Table 1. It needs de_core_news_md, en_core_web_sm and the corpora.
identification: $(call extras,text align)
	$(BIN)/python -m benchmarks.identification $(ARGS)

# The sense figures of docs/results.md. It needs de_core_news_md, en_core_web_sm and the corpora.
SELECT := --select pairs=500,productions=500
senses: $(call extras,text)
	$(BIN)/python -m crfrank connectives cv pcc
	$(BIN)/python -m crfrank connectives cv pcc --extra written:de
	$(BIN)/python -m crfrank connectives cv pcc --lexicon none
	$(BIN)/python -m crfrank connectives cv gum:train --folds 4
	$(BIN)/python -m crfrank connectives cv gum:train --test gum:dev --extra written:en
	$(BIN)/python -m crfrank connectives cv gum:train --test gum:dev
	$(BIN)/python -m crfrank connectives cv gum:train --test gum:dev --raw-text
	$(BIN)/python -m crfrank connectives extract discogem -o build/discogem.jsonl
	$(BIN)/python -m crfrank benchmark build/discogem.jsonl $(SELECT)
	$(BIN)/python -m crfrank connectives extract pcc --min-count 2 -o build/pcc.jsonl
	$(BIN)/python -m crfrank ablate build/pcc.jsonl --no-scale $(SELECT) --base connective,order,tense,negation

test: $(call extras,dev)
	$(BIN)/python -m pytest $(ARGS)

lint: $(call extras,dev)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

benchmark: $(call extras,bench cluster)
	$(BIN)/python -m benchmarks $(ARGS)

clean:
	rm -rf .venv build dist

.venv/bin/pip:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11))' || \
	    { echo 'crfrank needs Python 3.11 or later; name it: make PYTHON=python3.11' >&2; exit 1; }
	$(PYTHON) -m venv .venv

.venv/with-%: pyproject.toml | .venv/bin/pip
	.venv/bin/pip install --quiet --editable '.$(if $(filter nothing,$*),,[$*])'
	@touch $@
