"""Runs the tools of Debian's bpftrace package where they are, in the stock-kernel guest.

As a program it runs every one with both sear and bpftrace, which takes about five minutes, and
prints what became of each as JSON. Usage: bpftrace_tools.py BUILD_DIRECTORY RESULTS_DIRECTORY
"""

import json
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))

from lab import Lab  # noqa: E402
from machine import MODULES, x86_64  # noqa: E402

TOOLS = Path("/usr/sbin")
SHARED_USR = ["-virtfs", "local,path=/usr,mount_tag=usr,security_model=none,readonly=on"]
SET_UP = f"""
for module in {" ".join(MODULES[1:])}; do insmod /$module.ko*; done
mount -t tracefs none /sys/kernel/tracing
ip link set lo up
truncate -s 1M /tmp/disk && losetup /dev/loop0 /tmp/disk
mkdir /shared && mount -t 9p -o trans=virtio,ro,cache=loose,msize=512000 usr /shared
"""
# bpftrace needs its libraries and headers, and some tools probe bash and libssl.
AS_THIS_MACHINE = """
mount --bind /shared /usr && ln -s usr/lib /lib && ln -s /usr/bin/bash /bin/bash
cp /usr/lib/x86_64-linux-gnu/ld-linux-x86-64.so.2 /lib64/ && /usr/sbin/ldconfig -X
mount -t debugfs none /sys/kernel/debug
"""


def main(build, results):
    lab = Lab(Path(results).resolve(), None, False)
    machine = x86_64(Path(build).resolve())
    machine.prepare(lab, {"chores": ("chores.c",)})
    tools = sorted(TOOLS.glob("*.bt"))
    peers = {"sear": "sear bpf", "bpftrace": "/usr/bin/bpftrace"}
    script = "".join(f"run {peer}_{tool.stem} timeout -s KILL 100 {command} -c /bin/chores {tool}\n"
                     for tool in tools for peer, command in peers.items())
    machine.boot(lab, SET_UP + AS_THIS_MACHINE + script, *SHARED_USR, seconds=3600)
    print(json.dumps({
        tool.stem: {peer: (lab / f"{peer}_{tool.stem}.status").read_text() == "0\n"
                    for peer in peers} for tool in tools}))


if __name__ == "__main__":
    main(*sys.argv[1:])
