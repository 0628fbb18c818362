PYTHON ?= python3
VENV ?= .venv
BIN = $(VENV)/$(if $(filter Windows_NT,$(OS)),Scripts,bin)

# An editable install has no kernels inside it, so this puts those that are missing in the cache.
COMPILE = $(BIN)/python -m densiscope.compile densiscope densiscope_plugins
CHECK = xvfb-run -a -s "-screen 0 1280x800x24" $(BIN)/python -m pytest --exitfirst --verbose

.PHONY: kernel-lists run test lint bench windows linux macos linux-install wine-install wine-test

run: $(VENV)/installed-app
	$(COMPILE)
	$(BIN)/densiscope

test: $(VENV)/installed-dev
	$(COMPILE)
	$(BIN)/python -m pytest --numprocesses auto --maxprocesses 4 --dist worksteal

lint: $(VENV)/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: $(VENV)/installed-bench
	$(COMPILE)
	$(BIN)/python -m benchmarks.clustering

windows linux macos: $(VENV)/installed-installers
	$(BIN)/python -m installers $@ $(if $(FAST),--fast)

linux-install: linux
	$(CHECK) tests/distribution/check_linux_bundle.py

wine-install: windows
	$(CHECK) tests/distribution/check_windows_installer.py

wine-test: $(VENV)/installed-installers
	$(BIN)/python -m installers.wine -m pytest -p no:cacheprovider $(TESTS)

kernel-lists: $(VENV)/installed-app
	$(BIN)/python -m benchmarks.built_in_runs

$(VENV)/pyvenv.cfg:
	$(PYTHON) -m venv $(VENV)

$(VENV)/installed-app: pyproject.toml | $(VENV)/pyvenv.cfg
	$(BIN)/python -m pip install -e .
	touch $@

$(VENV)/installed-%: pyproject.toml | $(VENV)/pyvenv.cfg
	$(BIN)/python -m pip install -e ".[$*]"
	touch $@
