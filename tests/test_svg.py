"""flamegraph.pl's options."""

from xml.etree import ElementTree

import pytest

SVG = "{http://www.w3.org/2000/svg}"


def draw(lab, *options, text="main;b 6\nmain;a;b 3\nmain;b 1\n"):
    """Each box's title, and its rectangle's attributes."""
    root = ElementTree.fromstring(lab.sear("flame", *options, input=text).stdout)
    return [(box[0].text, box[1].attrib) for box in root.find(f"{SVG}g[@id='frames']")]


def outline(boxes):
    return [(title.split()[0], round(float(rect["width"]) / 117.6)) for title, rect in boxes]


@pytest.mark.parametrize("options, boxes", [
    ([], [("all", 10), ("main", 10), ("a", 3), ("b", 3), ("b", 7)]),
    (["--reverse"], [("all", 10), ("b", 10), ("a", 3), ("main", 3), ("main", 7)]),
    (["--flamechart"], [("all", 10), ("main", 10), ("b", 6), ("a", 3), ("b", 3), ("b", 1)]),
    (["--minwidth=50%"], [("all", 10), ("main", 10), ("b", 7)])], ids=str)
def test_shapes(lab, options, boxes):
    assert outline(draw(lab, *options)) == boxes


def test_a_chart_keeps_a_callers_own_time_and_narrow_calls_in_their_place(lab):
    text = "main 2\nmain;a 3\nmain;thin;deep 1\nmain;a 4\n"
    boxes = draw(lab, "--flamechart", "--minwidth=15%", text=text)
    assert outline(boxes) == [("all", 10), ("main", 10), ("a", 3), ("a", 4)]
    assert [round((float(rect["x"]) - 12) / 117.6) for _, rect in boxes] == [0, 0, 2, 6]


def test_a_reversed_branch_counts_as_a_whole_against_the_least_width(lab):
    text = "p;x;leaf 2\nq;x;leaf 2\ny;leaf 1\nother 5\n"
    assert outline(draw(lab, "--reverse", "--minwidth=30%", text=text)) == [
        ("all", 10), ("leaf", 5), ("x", 4), ("other", 5)]


@pytest.mark.parametrize("shape", ["--reverse", "--flamechart"])
def test_each_shape_keeps_both_sides_of_a_difference(lab, shape):
    titles = [title for title, _ in draw(lab, "--differential", shape, text="a;b 4 0\nc 0 2\n")]
    assert "b (4 samples before, 0 samples after, -100.00%)" in titles
    assert "c (0 samples before, 2 samples after, +50.00%)" in titles


def test_sizes_words_and_direction(lab):
    (title, root), (_, main), *_ = draw(lab, "--inverted", "--height=30", "--countname=<b>&",
                                        '--fonttype="><', "--nametype=]]>", "--fontsize=20")
    assert int(main["y"]) - int(root["y"]) == 30 and title == "all (10 <b>&, 100.00%)"


def test_colours_are_the_same_each_time(lab):
    blue = draw(lab, "--colors=blue", "--hash", "--bgcolors=#102030")
    assert blue == draw(lab, "--colors=blue") != draw(lab)
    assert all(rect["fill"][5:] > rect["fill"][1:3] for _, rect in blue)
    assert "There are: hot" in lab.sear("flame", "--colors=plaid", status=2).stderr


def test_two_columns_draw_a_differential_graph(lab):
    def fills(*options):
        return {title: rect["fill"] for title, rect in draw(
            lab, "--differential", *options, text="gone 4 0\nnew 0 2\nsame 4 4\n")}

    gone, new = (f"{name} ({a} samples before, {b} samples after, {change}.00%)"
                 for name, a, b, change in [("gone", 4, 0, "-50"), ("new", 0, 2, "+25")])
    assert (fills()[gone], fills()[new]) == ("#5b9df0", "#f25c4a")
    assert fills("--negate")[new] == "#5b9df0"


def test_perfs_spelling_writes_the_page(lab):
    lab.sear("script", "report", "flamegraph", input="a;b 1\n")
    assert (lab / "flamegraph.html").read_text().startswith("<!doctype html>")


def test_open_hands_the_page_to_the_desktop(lab):
    (lab / "xdg-open").write_text('#!/bin/sh\necho "opened $1"\n')
    (lab / "xdg-open").chmod(0o755)
    result = lab.sear("flame", "--open", input="a;b 1\n", env={"PATH": str(lab.directory)})
    assert f"opened {lab / 'flame.html'}\n" in result.stderr and not result.stdout
