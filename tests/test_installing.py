"""What is installed, and the help, manual pages and completions made from the option tables."""

import re

import pytest

from conftest import build_directory
from lab import ROOT, needs
from tmux import Terminal


@pytest.fixture(scope="module")
def lab(shared_lab):
    shared_lab.tool(ROOT / "scripts/stage", shared_lab.program, shared_lab / "usr")
    shared_lab.environment["PATH"] += f":{shared_lab / 'usr/bin'}"
    return shared_lab


def pages(lab):
    return {path.stem: path for path in (lab / "usr/share/man/man1").iterdir()}


def test_each_help_leads_with_examples_and_its_page_has_every_option(lab):
    assert re.fullmatch(r"sear \d+\.\d+\.\d+\n", lab.run("sear", "--version").stdout)
    verbs = re.findall(r"^  (\w+) {2,}[A-Z]", lab.sear("--help").stdout, re.M)
    assert {name.split("-")[1] for name in pages(lab) if name != "sear"} == set(verbs) > {"why"}
    for name, path in pages(lab).items():
        text = lab.sear(*name.split("-")[1:], "--help").stdout
        assert text.split("\n")[2].startswith("  sear "), name
        page = path.read_text().replace("\\-", "-")
        for option in re.findall(r"^ +(?:-\w, )?(--[\w-]+)[=\[, ]", text, re.M):
            assert option in page or option in ("--help", "--usage"), (name, option)


@needs("groff")
def test_the_pages_typeset_cleanly(lab):
    result = lab.run("groff", "-man", "-ww", "-z", "-Tutf8", *pages(lab).values())
    assert not result.stderr


@needs("dpkg-deb")
def test_the_package_and_the_tarball(request, lab):
    (lab / "build").mkdir()
    for name in ("sear", "sear-portable"):
        lab.tool("cp", build_directory(request.config) / name, "build")
    for kind in ("deb", "dist"):
        lab.tool(ROOT / "scripts/package", kind, "build")
    [package] = lab.directory.glob("build/*.deb")
    assert "libzydis" in lab.tool("dpkg-deb", "-f", package, "Depends")
    assert "./usr/share/man/man1/sear-why.1.gz" in lab.tool("dpkg-deb", "-c", package)

    lab.tool("tar", "xf", *lab.directory.glob("build/*.tar.gz"))
    [top] = lab.directory.glob("sear-*")
    needed = dict(re.findall(r"(\S+) => (\S+)", lab.tool("ldd", top / "bin/sear")))
    outside = {name for name, path in needed.items() if not path.startswith(str(top))}
    assert {"libc.so.6"} <= outside <= {"libc.so.6", "libm.so.6", "libresolv.so.2"}
    assert (top / "share/doc/sear/licences/SOURCES").read_text().count("apt-get source") > 10
    lab.run(top / "bin/sear", "record", lab.build("three.c"))
    assert "second" in lab.run(top / "bin/sear", "annotate", "--stdio").stdout


COMPLETIONS = [("sear rec", "record"), ("sear record --off", "--off-cpu"),
               ("sear c2c rep", "report"), ("sear causal run --end-t", "--end-to-end"),
               ("sear flame us", "usr/")]


@pytest.mark.parametrize("shell, setup", [
    ("bash --norc", ". usr/share/bash-completion/completions/sear"),
    pytest.param("zsh -f", "fpath+=$PWD/usr/share/zsh/site-functions; autoload compinit; "
                 "compinit -uD", marks=needs("zsh")),
    pytest.param("fish -N", "source usr/share/fish/vendor_completions.d/sear.fish",
                 marks=needs("fish"))], ids=["bash", "zsh", "fish"])
def test_completions(lab, shell, setup):
    with Terminal(lab, columns=160) as terminal:
        terminal.type(f"exec {shell}")
        terminal.type(f"{setup}; printf 'is_%s\\n' ready")
        terminal.shows("is_ready")
        for line, word in COMPLETIONS:
            terminal.tmux("send-keys", "-l", line + "\t")
            terminal.shows(re.escape(f"{line.rsplit(' ', 1)[0]} {word}") + r"\Z")
            terminal.press("C-u")


@pytest.mark.parametrize("verb, advice", [
    ("buildid-cache", "--symbols"), ("probe", "sear bpf"), ("sched", "--off-cpu"),
    ("lock", "--view waker"), ("recrod", "record")])
def test_a_verb_that_sear_lacks_says_what_to_use(lab, verb, advice):
    assert advice in lab.sear(verb, "record", status=2).stderr


def test_links_in_the_manual_lead_somewhere():
    links = [(page, link) for page in (ROOT / "README.md", *ROOT.glob("docs/*.md"))
             for link in re.findall(r"\]\((?!http)([^)#]+)", page.read_text())]
    assert len(links) > 20 and not [link for page, link in links
                                    if not (page.parent / link).exists()]
