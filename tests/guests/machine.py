"""Throwaway QEMU guests with Debian's own kernels and no network.

A guest gets sear, some programs and a shell script in its initramfs. The script's `run NAME ...`
leaves what each command printed and wrote in /out, which comes back over the serial line.
"""

import base64
import fcntl
import io
import re
import shutil
import subprocess
import tarfile
from dataclasses import dataclass
from pathlib import Path

from conftest import build_directory
from lab import ROOT

LIBRARIES = ["libc6-dev", "libbpf-dev", "libdeflate-dev", "libdw-dev", "libiberty-dev",
             "libjansson-dev", "liblzma-dev", "libpfm4-dev",
             "libzydis-dev", "libcapstone-dev", "libncurses-dev",
             "libxxhash-dev", "libzstd-dev"]
HEADERS = ["libdebuginfod-dev", "libcurl4-openssl-dev"]  # Their libraries are never opened here.
# In the order that they load. From the third on, they let a guest read this machine's /usr.
MODULES = ["brd", "loop", "virtio_ring", "virtio", "virtio_pci_modern_dev", "virtio_pci_legacy_dev",
           "virtio_pci", "netfs", "fscache", "9pnet", "9pnet_virtio", "9p"]
INIT = """#!/bin/busybox sh
/bin/busybox --install -s /bin
mkdir -p /proc /sys /dev /etc /tmp /out && chmod 1777 /tmp /out
mount -t proc none /proc && mount -t sysfs none /sys && mount -t devtmpfs none /dev
echo 'nobody:x:65534:65534::/tmp:/bin/sh' > /etc/passwd
cd /out
run() {{ name=$1; shift; "$@" >$name.out 2>$name.err; echo $? >$name.status; }}
record() {{ name=$1; shift; run $name sear record -o $name.sear "$@"; }}
as_user() {{ name=$1; shift; run $name su nobody -c "cd /out; sear record -o $name.sear $*"; }}
{script}
echo BEGIN; tar cz . | base64; echo END
poweroff -f
"""


def call(*command, **options):
    return subprocess.run(list(map(str, command)), check=True, stdout=subprocess.PIPE, text=True,
                          **options).stdout


@dataclass
class Machine:
    debian: str  # its name for the architecture
    triplet: str
    qemu: list
    kernel_options: str
    build: Path

    @property
    def cache(self):
        return self.build / "guests" / self.debian

    @property
    def sysroot(self):
        return self.cache / "root"

    @property
    def modules(self):
        return MODULES if self.debian == "amd64" else MODULES[:1]

    def apt(self, tool, *arguments):
        """With a state directory of its own, so that nothing is installed on this machine."""
        state = self.cache / "apt"
        options = [f"Dir::State={state}", f"Dir::State::status={state}/status",
                   f"Dir::Cache={state}", f"APT::Architecture={self.debian}",
                   f"APT::Architectures={self.debian}", "APT::Sandbox::User=root",
                   "Debug::NoLocking=true"]
        return call(tool, "-qq", *[f"-o{option}" for option in options], *arguments,
                    cwd=state / "archives")

    def fetch(self):
        marker = self.cache / "fetched"
        if marker.exists() and marker.read_text() == str(LIBRARIES + HEADERS + MODULES):
            return
        shutil.rmtree(self.cache, ignore_errors=True)
        for directory in ("apt/lists/partial", "apt/archives/partial", "root/usr/lib"):
            (self.cache / directory).mkdir(parents=True, exist_ok=True)
        (self.cache / "apt/status").touch()
        self.apt("apt-get", "update")
        compiler = re.search(r"gcc-(\d+)", self.apt("apt-cache", "depends", "gcc"))[1]
        self.apt("apt-get", "install", "--download-only", "--no-install-recommends", "-y",
                 f"libgcc-{compiler}-dev", *LIBRARIES)
        kernel = re.search(r"linux-image-\d\S+",
                           self.apt("apt-cache", "depends", f"linux-image-{self.debian}"))[0]
        self.apt("apt-get", "download", kernel, "busybox-static", *HEADERS)
        for name, target in (("lib", "usr/lib"), ("bin", "usr/bin")):
            (self.sysroot / target).mkdir(exist_ok=True)
            if not (self.sysroot / name).is_symlink():
                (self.sysroot / name).symlink_to(target)
        for package in (self.cache / "apt/archives").glob("*.deb"):
            modules = " ".join(f"'*/{name}.ko*'" for name in self.modules)
            members = f"--wildcards './boot/vmlinuz*' {modules}" * package.name.startswith(kernel)
            call("sh", "-c",
                 f'dpkg-deb --fsys-tarfile "$0" | tar x --keep-directory-symlink {members}',
                 package, cwd=self.sysroot)
        for link in self.sysroot.rglob("*.so*"):
            if link.is_symlink() and (target := link.readlink()).is_absolute():
                link.unlink()
                link.symlink_to(self.sysroot / target.relative_to("/"))
        marker.write_text(str(LIBRARIES + HEADERS + MODULES))

    @property
    def target(self):
        return [f"--target={self.triplet}", f"--sysroot={self.sysroot}"]

    def sear(self):
        """The usual build where it can run, and otherwise one cross-compiled from the same tree."""
        if call("dpkg", "--print-architecture").strip() == self.debian:
            return self.build / "sear"
        cpu = self.triplet.split("-")[0]
        (self.cache / "cross.ini").write_text(
            f"[binaries]\nc = {['clang-22', *self.target]}\nc_ld = 'lld'\nar = 'llvm-ar'\n"
            f"pkgconfig = 'pkg-config'\n[properties]\nsys_root = '{self.sysroot}'\n"
            f"pkg_config_libdir = ['{self.sysroot}/usr/lib/{self.triplet}/pkgconfig']\n"
            f"[host_machine]\nsystem = 'linux'\ncpu_family = '{cpu}'\ncpu = '{cpu}'\n"
            "endian = 'little'\n")
        if not (self.cache / "build/build.ninja").exists():
            call("meson", "setup", "--werror", "-Ddebug=false", "--cross-file",
                 self.cache / "cross.ini", self.cache / "build", ROOT)
        call("ninja", "-C", self.cache / "build", "sear")
        return self.cache / "build/sear"

    def install_libraries(self, program, root):
        headers = call("readelf", "-dlW", program)
        loaders = re.findall(r"interpreter: /(.*)\]", headers)
        for path in loaders + [f"usr/lib/{self.triplet}/{name}"
                               for name in re.findall(r"NEEDED.*\[(.*)\]", headers)]:
            if not (root / path).exists() and not (root / "bin" / Path(path).name).exists():
                (root / path).parent.mkdir(parents=True, exist_ok=True)
                shutil.copy(self.sysroot / "usr/lib" / self.triplet / Path(path).name, root / path)
                self.install_libraries(root / path, root)

    def prepare(self, lab, programs, loaded=()):
        """`programs` gives each one's name, source and flags. sear opens `loaded` as it runs."""
        self.cache.parent.mkdir(exist_ok=True)
        with open(self.cache.with_suffix(".lock"), "w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            self.fetch()
            sear = self.sear()
        root = lab / "root"
        (root / "bin").mkdir(parents=True)
        for program in (sear, self.sysroot / "bin/busybox"):
            shutil.copy(program, root / "bin")
        for module in self.sysroot.glob("usr/lib/modules/**/*.ko*"):
            shutil.copy(module, root)
        for name, (source, *flags) in programs.items():
            if source.endswith(".go"):
                lab.tool("go", "build", *flags, "-o", root / "bin" / name, lab.source(source),
                         env={"GOARCH": self.debian, "GOCACHE": str(self.cache / "go")})
            else:
                lab.build(source, *self.target, "-fuse-ld=lld", "-fomit-frame-pointer",
                          *flags, cc="clang", output=f"root/bin/{name}")
        for program in list((root / "bin").iterdir()):
            self.install_libraries(program, root)
        for name in loaded:
            shutil.copy(self.sysroot / "usr/lib" / self.triplet / name,
                        root / "usr/lib" / self.triplet)

    def boot(self, lab, script, *qemu_options, seconds=900):
        """Leaves the guest's results in the lab."""
        (lab / "root/init").write_text(INIT.format(script=script))
        (lab / "root/init").chmod(0o755)
        call("sh", "-c", "find . | cpio -o -H newc -R 0:0 --quiet > ../initramfs", cwd=lab / "root")
        console = call(*self.qemu, *qemu_options, "-accel", "tcg,thread=single", "-m", "1024",
                       "-nic", "none", "-display", "none", "-monitor", "none", "-serial", "stdio",
                       "-no-reboot", "-kernel", next(self.sysroot.glob("boot/vmlinuz*")),
                       "-initrd", lab / "initramfs",
                       "-append", f"{self.kernel_options} loglevel=1 panic=-1",
                       stdin=subprocess.DEVNULL, timeout=seconds, errors="replace")
        results = re.search(r"BEGIN\n(.*)END", console, re.DOTALL)
        assert results, console
        with tarfile.open(fileobj=io.BytesIO(base64.b64decode(results[1]))) as archive:
            for member in filter(tarfile.TarInfo.isfile, archive):
                (lab / Path(member.name).name).write_bytes(archive.extractfile(member).read())


def x86_64(build):
    return Machine("amd64", "x86_64-linux-gnu", ["qemu-system-x86_64", "-cpu", "max", "-smp", "2"],
                   "console=ttyS0", build)


def arm64(build):
    return Machine("arm64", "aarch64-linux-gnu",
                   ["qemu-system-aarch64", "-M", "virt", "-icount", "shift=0,sleep=off"],
                   "console=ttyAMA0 sysctl.kernel.perf_cpu_time_max_percent=0", build)


def stock_guest(request, lab, programs, script):
    """Each file of tests boots its own, so that a second try does not repeat the others."""
    machine = x86_64(build_directory(request.config))
    machine.prepare(lab, {name: (f"{name}.c",) for name in programs}, ["libZydis.so.4.0"])
    machine.boot(lab, script)
    lab.least_samples = 2  # An emulated timer misses many of its ticks.
    return lab


def names_of_threads(profile):
    return {stack[0] for stack in profile.stacks}


def outcome(lab, name, status=0):
    """What a command in the guest said, given that it ended with `status`."""
    said = (lab / f"{name}.err").read_text()
    assert int((lab / f"{name}.status").read_text()) == status, said
    return said


def recording(lab, name):
    outcome(lab, name)
    return lab.recording(f"{name}.sear")
