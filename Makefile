# Each target sets up whatever it needs, on the sourced ROS 2 or else on the embedded one.
SHELL := bash
PYTHON ?= python3
export PYTHON

ifdef ROS_DISTRO
ROS := sourced
VENV ?= .venv-$(ROS_DISTRO)
else
ROS := $(shell $(PYTHON) -c 'import platform, sys; \
	fits = (sys.platform, platform.machine()) == ("linux", "x86_64") and sys.version_info < (3, 14); \
	print("embedded" if fits else "none")')
VENV ?= .venv
endif

REQUIREMENTS := pyproject.toml scripts/environment.sh scripts/mend-ros-wheels.sh $(wildcard scripts/*.txt)
PACKAGES := $(wildcard src/*/package.xml src/*/setup.py training/setup.py src/msgs/msg/*.msg launch/*.py config/*)
WORKSPACE := install/.built-$(or $(ROS_DISTRO),$(ROS))
SOURCED := source install/setup.bash &&
# Tests and benchmarks need the pretrained face files.
FACE_FILES := $(if $(VEDETTE_MODELS),true,\
	export VEDETTE_MODELS="$$PWD/build/models" && python test/support/face_files.py build/models)

.PHONY: build runtime environment demo test lint bench soak clean

build: $(VENV)/.dev $(WORKSPACE)
	@echo "Ready: source install/setup.bash"

# What a robot needs: no PyTorch and no test tools.
runtime: $(WORKSPACE)
	@echo "Ready: source install/setup.bash"

# The Python packages alone, for a colcon workspace of your own. EXTRAS=train adds PyTorch.
environment:
	@scripts/environment.sh $(VENV) $(ROS) $(EXTRAS)
	@touch $(VENV)/.runtime

demo: $(WORKSPACE)
	@$(SOURCED) python -m vedette_tools.verbs.demo

test: build lint
	$(SOURCED) $(FACE_FILES) && python -m pytest $(PYTEST_ARGS)

lint: build
	$(SOURCED) ruff check . && ruff format --check . && mypy && lint-imports

bench: build
	$(SOURCED) $(FACE_FILES) && for script in $(filter-out %/harness.py %/soak.py,$(wildcard benchmarks/*.py)); do \
		python $$script || exit; done

soak: build
	$(SOURCED) python benchmarks/soak.py

clean:
	rm -rf build install log

$(VENV)/.runtime: $(REQUIREMENTS)
	@scripts/environment.sh $(VENV) $(ROS)
	@touch $@

$(VENV)/.dev: $(VENV)/.runtime
	@scripts/environment.sh $(VENV) $(ROS) train,dev
	@touch $@

$(WORKSPACE): $(VENV)/.runtime scripts/workspace.sh $(PACKAGES)
	@scripts/workspace.sh $(VENV) $(ROS)
	@touch $@
