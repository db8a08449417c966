# The front door. Meson does the building.
BUILD ?= build
PREFIX ?= /usr/local
MESON_FLAGS ?=
FUZZ_SECONDS ?= 600
CHECKED := --werror -Doptimization=1 -Db_lundef=false -Ddebug=false
SANITIZED := $(CHECKED) -Db_sanitize=address,undefined
# What compares addresses would steer the fuzzer another way on each run.
REPEATABLE_COVERAGE := -fsanitize=fuzzer-no-link -fno-sanitize-coverage=trace-cmp,stack-depth
THREADED_TESTS := test_series or waits_and_the_gil or test_top or only_just_been_made
PYTHON := /usr/bin/python3 -B

.PHONY: all packages demo test test-sanitized test-threads test-guests fuzz bench lint format install deb dist clean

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
	@ninja -C $(BUILD) sear-portable test-programs
	@scripts/with-perf-rights $(PYTHON) -m pytest tests --build=$(BUILD) $(TESTS)

# The same under ASan and UBSan, and with a short run of each fuzz target.
test-sanitized:
	@CC=clang-22 $(MAKE) --no-print-directory test BUILD=$(BUILD)/sanitized \
		MESON_FLAGS='$(SANITIZED) -Dc_args="-g1 $(REPEATABLE_COVERAGE)"'

# The recorder's threads, under ThreadSanitizer.
test-threads:
	@CC=clang-22 $(MAKE) --no-print-directory test BUILD=$(BUILD)/threads \
		MESON_FLAGS='$(CHECKED) -Db_sanitize=thread -Dc_args=-g1' \
		TESTS="-k '$(THREADED_TESTS)'"

# What reads or changes a whole machine, and all of arm64, is tested in QEMU.
test-guests:
	@scripts/install-packages build test guests
	@$(MAKE) --no-print-directory all
	@$(PYTHON) -m pytest tests/guests --build=$(BUILD) $(TESTS)

# Each parser for FUZZ_SECONDS. TARGETS narrows the run, as in: make fuzz TARGETS='sear bpf'
fuzz:
	@scripts/install-packages build test
	@CC=clang-22 $(MAKE) --no-print-directory all BUILD=$(BUILD)/fuzz \
		MESON_FLAGS='$(SANITIZED) -Dc_args="-g1 -fsanitize=fuzzer-no-link"'
	@ninja -C $(BUILD)/fuzz tests/fuzz-parsers
	@PYTHONPATH=tests $(PYTHON) -m fuzz.run $(BUILD)/fuzz $(FUZZ_SECONDS) $(TARGETS)

# ROWS narrows the run, as in: make bench ROWS='pause start_up'
bench:
	@scripts/install-packages build bench
	@$(MAKE) --no-print-directory all
	@ninja -C $(BUILD) tests/replay tests/large
	@scripts/with-perf-rights $(PYTHON) bench/run.py $(BUILD) $(ROWS)

lint:
	@scripts/install-packages build test lint
	@scripts/lint $(BUILD)

format:
	git ls-files '*.c' '*.h' '*.cpp' | xargs clang-format-22 -i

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
