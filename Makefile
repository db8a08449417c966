# The front door. Meson does the building.
BUILD ?= build
PREFIX ?= /usr/local
MESON_FLAGS ?=
PYTHON := /usr/bin/python3 -B

.PHONY: all packages demo test test-guests bench lint format install deb dist clean

all: $(BUILD)/build.ninja
	@ninja -C $(BUILD) sear

$(BUILD)/build.ninja:
	@command -v meson >/dev/null || { echo "Meson is missing. On Debian, run: make packages"; exit 1; }
	meson setup $(BUILD) $(MESON_FLAGS)

packages:
	@scripts/install-packages build

demo:
	@scripts/install-packages build demo
	@$(MAKE) --no-print-directory all
	@scripts/demo $(BUILD)

# TESTS narrows the run, as in: make test TESTS='-k signal'
test:
	@scripts/install-packages build test
	@$(MAKE) --no-print-directory all
	@ninja -C $(BUILD) sear-portable tests/unit-tests tests/elfutils-oracle tests/decode-text
	@scripts/with-perf-rights $(PYTHON) -m pytest tests --build=$(BUILD) $(TESTS)

# What reads or changes a whole machine, and all of arm64, is tested in QEMU.
test-guests:
	@scripts/install-packages build test guests
	@$(MAKE) --no-print-directory all
	@$(PYTHON) -m pytest tests/guests --build=$(BUILD) $(TESTS)

# ROWS narrows the run, as in: make bench ROWS='pause start_up'
bench:
	@scripts/install-packages build bench
	@$(MAKE) --no-print-directory all
	@ninja -C $(BUILD) tests/replay
	@scripts/with-perf-rights $(PYTHON) bench/run.py $(BUILD) $(ROWS)

lint:
	@scripts/install-packages build test lint
	@scripts/lint $(BUILD)

format:
	git ls-files '*.c' '*.h' '*.cpp' | xargs clang-format -i

install: all
	scripts/stage $(BUILD)/sear $(DESTDIR)$(PREFIX)

# Each leaves its file in the build directory.
deb dist:
	@scripts/install-packages build ship
	@$(MAKE) --no-print-directory all
	@ninja -C $(BUILD) sear-portable
	@scripts/package $@ $(BUILD)

clean:
	rm -rf $(BUILD)
