PYTHON ?= python3
VENV ?= .venv
BIN = $(VENV)/$(if $(filter Windows_NT,$(OS)),Scripts,bin)

# Without bytecode, every process that a test starts would compile the source again.
unexport PYTHONDONTWRITEBYTECODE

# An editable install has no kernels inside it, so this puts those that are missing in the cache.
COMPILE = $(BIN)/python -m densiscope.compile densiscope densiscope_plugins
PRINT_BUILD_REQUIREMENTS = import tomllib; \
	print(*tomllib.load(open('pyproject.toml', 'rb'))['build-system']['requires'], sep='\n')
CHECK = xvfb-run -a -s "-screen 0 1280x800x24" $(BIN)/python -m pytest --exitfirst --verbose

.PHONY: run test kernels models lint bench kernel-lists
.PHONY: windows linux macos linux-install wine-install wine-test

run: $(VENV)/installed-app
	$(COMPILE)
	$(BIN)/densiscope

# The kernels compile while the other packages install and the text models download.
test: $(VENV)/installed-build
	$(MAKE) --no-print-directory --jobs=2 kernels models
	$(BIN)/python -m pytest --numprocesses auto --maxprocesses 4 --dist worksteal

kernels: $(VENV)/installed-build
	PYTHONPATH=desktop_app:plugins:resources $(COMPILE)

# If the download fails, the tests that need no model still run.
models: $(VENV)/installed-dev
	-$(BIN)/python tests/fetch_models.py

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

# The tests import few of the modules that pip would compile to bytecode.
$(VENV)/installed-build: pyproject.toml | $(VENV)/pyvenv.cfg
	$(BIN)/python -c "$(PRINT_BUILD_REQUIREMENTS)" > $@.txt
	$(BIN)/python -m pip install --no-compile --requirement $@.txt
	touch $@

$(VENV)/installed-dev: $(VENV)/installed-build
	$(BIN)/python -m pip install --no-compile --no-build-isolation -e ".[dev]"
	touch $@

$(VENV)/installed-%: pyproject.toml | $(VENV)/pyvenv.cfg
	$(BIN)/python -m pip install -e ".[$*]"
	touch $@
