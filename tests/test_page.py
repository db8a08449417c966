"""The HTML page, driven in a browser."""

import json

import pytest

from lab import ROOT, needs

pytestmark = [needs("npm"), needs("chromium")]


def sample(thread, time, *frames, event="cycles"):
    return f"{thread} {time:.3f}: 10 {event}:\n" + "".join(
        f"\t10 {frame} (/bin/app)\n" for frame in reversed(frames)) + "\n"


# For a second, thread 1 is in `early`. For the next, it is in `late`, and thread 2 recurses.
TEXT = "".join([
    *(sample("app 1", 1 + i / 100, "main", "early", "leaf") for i in range(100)),
    *(sample("app 1", 2 + i / 100, "main", "late") for i in range(100)),
    *(sample("app 2", 2 + i / 200, "main", "ns::walk<int>", "ns::walk<int>", "leaf")
      for i in range(200)),
    sample("app 1", 2.5, "main", "faulting", event="faults")])


@pytest.fixture
def browse(lab, node_tools):
    def run(steps, *command, text=TEXT):
        (lab / "text").write_text(text)
        lab.sear(*command or ["flame", "text"], "-o", "x.html")
        return json.loads(lab.tool("node", ROOT / "tests/browser.js", lab / "x.html", steps,
                                   env={"NODE_PATH": str(node_tools)}))
    return run


def test_hover_zoom_and_back(browse):
    before, zoomed, selected, details, back, linked = browse("""
        const seen = [await hover(0.9, 3)];
        await page.mouse.click(...await at(0.1, 3));
        seen.push(await hover(0.9, 3), await text("#selected"), await rows("#details"));
        await page.goBack();
        seen.push(await hover(0.8, 3));
        await page.goForward();
        await page.reload();
        await page.locator("#functions table").waitFor();
        return [...seen, await hover(0.9, 3)];""")
    assert before == back == ["ns::walk<int>", "Total 2,000, 50.00%", "Self 0, 0.00%",
                              "200 samples", "app"]
    assert zoomed == linked and zoomed[:2] == ["early", "Total 1,000, 25.00%"]
    assert selected == "early: 25.00% ± 4.23"
    assert details == [["25.00%", "main"], ["25.00%", "leaf"]]


def test_search_table_and_events(browse):
    table, matched, found, bad, by_total, faults = browse("""
        const seen = [await rows("#functions")];
        await page.keyboard.press("/");
        await page.keyboard.type("walk|^la");
        seen.push(await text("#matched"), await rows("#functions"));
        await page.keyboard.type("(");
        seen.push(await text("#matched"));
        await page.keyboard.press("Escape");
        await page.getByText("Total", {exact: true}).click();
        seen.push(await rows("#functions"));
        await page.selectOption("#event", "faults");
        return [...seen, await rows("#functions")];""")
    assert table[:2] == [["75.00%", "75.00%", "leaf"], ["25.00%", "25.00%", "late"]]
    assert matched == "Matched 75.00%" and bad == "Not a regular expression"
    assert found == [["25.00%", "25.00%", "late"], ["0.00%", "50.00%", "ns::walk"]]
    assert by_total[0][2] == "main" and [row[2] for row in faults] == ["main", "faulting"]


def test_time_and_threads_filter_every_view(browse):
    early, thread = browse("""
        const box = await page.locator("#heat").boundingBox();
        await page.mouse.move(box.x + 1, box.y + 5);
        await page.mouse.down();
        await page.mouse.move(box.x + box.width * 0.4, box.y + 5);
        await page.mouse.up();
        const early = [await rows("#functions"), await hover(0.9, 3)];
        await page.keyboard.press("Escape");
        await page.check("#seconds");
        await page.getByText("app 2").click();
        return [early, await text("#summary")];""")
    assert {row[2] for row in early[0]} == {"main", "early", "leaf"} and early[1][0] == "early"
    assert thread.endswith("showing 200")


def test_other_shapes_by_keyboard(browse):
    collapsed, inverted, chart = browse("""
        await page.check("#collapse");
        const seen = [await hover(0.9, 4)];
        await page.mouse.move(0, 0);
        const twice = "ArrowDown ArrowDown";
        for (const keys of [`3 ${twice}`, `4 ${twice} ArrowDown ArrowRight`]) {
          await page.focus("#graph");
          for (const key of keys.split(" ")) await page.keyboard.press(key);
          seen.push((await text("#tip")).split("\\n"));
        }
        return seen;""")
    assert collapsed[0] == "leaf"
    assert inverted[:2] == ["ns::walk<int>", "Total 2,000, 50.00%"]
    assert chart[:2] == ["late", "Total 1,000, 25.00%"]


def test_names_and_titles_stay_text(browse):
    nasty = "</script><img src=x onerror=alert(1)>&amp;"
    title, name, images = browse(
        'return [await text("h1"), (await hover(0.5, 1))[0], await page.locator("img").count()];',
        "flame", "text", "--title", nasty + "\x1b", text=nasty[:-1] + "\x1b 5\n")
    assert (title, name, images) == (nasty + "\\x1b", nasty[:-1] + "\\x1b", 0)


@pytest.mark.parametrize("options", [[], ["--source"]], ids=["plain", "source"])
def test_source_is_embedded_only_on_request(lab, browse, options):
    lab.copy("three.c")
    lab.tool("gcc", "-O2", "-g", f"-I{ROOT}/tests/programs", f"-I{ROOT}/examples", "three.c")
    lab.record("--", "./a.out")
    details = browse("""
        await page.locator("#functions").getByText("main", {exact: true}).click();
        return (await rows("#details")).map((row) => row[1].trim());""", "flame", *options)
    assert "three.c:20" + " second();" * bool(options) in details


def test_an_empty_selection_says_so(browse):
    assert browse('return text("#summary");', "flame", "text", "--comms=nobody").startswith("0 sam")


def test_a_diff_shows_what_vanished(lab, browse):
    (lab / "new").write_text("main;kept 30\n")
    tip, table = browse('return [await hover(0.05, 2), await rows("#functions")];',
                        "diff", "text", "new", text="main;gone 10\nmain;kept 30\n")
    assert tip[:3] == ["gone", "Before 10, 25.00%", "After 0, 0.00%"]
    assert table[0] == ["-25.00%", "25.00%", "0.00%", "gone"]


@pytest.mark.parametrize("after, legend", [
    ((100, 900), "no clear change"), ((499, 501), "more than before")])
def test_a_diff_is_grey_within_the_spread_between_runs(lab, browse, after, legend):
    for count in (200, *after):
        (lab / str(count)).write_text(sample("app 1", 1, "main") * count)
    assert browse('return await text("#legend");', "diff", 200, 200, "--vs", *after) == legend


def test_waits_have_views_states_and_are_clipped_by_a_range(browse, lab):
    lab.record("--off-cpu", lab.build("waits.c"), 1)
    views, legend, states, whole, part, cpu = browse("""
        const sleeper = async () =>
          (await rows("#functions")).find((row) => row.at(-1).startsWith("wait_for_ever"));
        const seen = [await page.locator("#event option").allInnerTexts(), await text("#legend"),
                      await text("#states"), await sleeper()];
        const box = await page.locator("#heat").boundingBox();
        await page.mouse.move(box.x + 0.4 * box.width, box.y + 5);
        await page.mouse.down();
        await page.mouse.move(box.x + 0.6 * box.width, box.y + 5);
        await page.mouse.up();
        seen.push(await sleeper());
        await page.selectOption("#event", "0");
        return [...seen, await text("#states")];""", "flame", "profile.sear")
    assert views[1:3] == ["off-cpu", "wall"] and "blocked" in legend
    assert "waiting for a CPU" in states and not cpu
    shares = [max(float(cell[:-1]) for cell in row if cell.endswith("%")) for row in (whole, part)]
    assert shares == pytest.approx([20, 20], abs=3)
