"""Runs each C test under unit/, and the checks of the project's own scripts."""

import runpy

from lab import ROOT


def test_unit(lab, programs, unit_test):
    assert "1 test(s) run" in lab.run(programs / "unit-tests", unit_test).stdout


def test_layer_check_catches_an_upward_include(tmp_path):
    (tmp_path / "base").mkdir()
    (tmp_path / "base/a.c").write_text('#include "base/a.h"\n#include "view/b.h"\n')
    violations = runpy.run_path(ROOT / "scripts/check_layers.py")["violations"]
    assert violations(["base", "view"], tmp_path) == [
        f"{tmp_path}/base/a.c:2: base may not include view"]
