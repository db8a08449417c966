"""Checks that includes under src/ point only down the layers that docs/architecture.md lists."""

import re
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent


def documented_layers() -> list[str]:
    text = (ROOT / "docs/architecture.md").read_text()
    return re.findall(r"^\| `(\w+)/` \|", text, re.MULTILINE)


def violations(layers: list[str], source: Path) -> list[str]:
    found = []
    for path in sorted(source.glob("*/**/*.[ch]")):
        layer = path.relative_to(source).parts[0]
        if layer not in layers:
            found.append(f"{path}: the layer {layer} is not documented")
            continue
        allowed = layers[:layers.index(layer) + 1]
        for number, line in enumerate(path.read_text().splitlines(), 1):
            included = re.match(r'\s*#\s*include "([^/"]+)/', line)
            if included and included[1] not in allowed:
                found.append(f"{path}:{number}: {layer} may not include {included[1]}")
    return found


if __name__ == "__main__":
    sys.exit("\n".join(violations(documented_layers(), ROOT / "src")) or 0)
