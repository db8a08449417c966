"""Every later sear must open the files under stored/ whole. They are never written again."""

import json
import shutil

from lab import ROOT


def test_version_1(lab):
    """It has every kind of section, in two chunks."""
    shutil.copyfile(ROOT / "tests/stored/version-1.sear", lab / "profile.sear")
    recording = lab.recording()
    assert recording.info.items() >= {
        "finished": True, "samples": 9, "lost": 3, "throttles": 1, "incomplete": 1, "guessed": 1,
        "with_script_frames": 1, "started_unix_ns": 1700000000 * 10**9, "duration_ns": 1500,
        "target_cpu_ns": 700, "recorder_cpu_ns": 20}.items()
    assert [(it["name"], it["period"], it["unit"]) for it in recording.info["events"]] == [
        ("cpu-clock", 450, "nanoseconds"), ("off-cpu", 390, "nanoseconds"), ("loads", 4, "events")]
    assert recording.info["origin"]["host"] == "web"
    module = recording.module("/opt/app")
    assert (module["build_id"], module["problems"]) == ("0123abcd", ["p"])
    assert recording.view("fold", "--view", "cpu", "--all", "--tid").splitlines() == [
        "app-7/7;main;ns::work<int>;inlined 100",
        "worker-7/8;[incomplete];main;jitted_[j];step 100", "worker-7/8;main;ns::work<int> 250"]
    assert recording.view("fold", "--view", "waker") == (
        "app;main;ns::work<int>;inlined;schedule;[lock];--;other;main 300\n")
    script = recording.view("script", "--event", "cpu-clock", "-F", "ip,sym,srcline,brstack")
    assert "0x1008/0x2008/M/-/-/3 2008 inlined a.c:3" in " ".join(script.split())
    assert "addr=0x1000 weight=30" in recording.view("script", "--event", "loads")
    assert json.loads(recording.view("report", "--json"))["threads"][0]["blocked_ns"] == 900
