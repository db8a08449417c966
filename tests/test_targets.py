"""Running processes, threads and namespaces. Whole machines and cgroups are under guests/."""

import os
import resource
import signal
import subprocess
import time

import pytest

from lab import NO_LEAK_CHECK, limited, wait_until


def start_server(lab, *arguments):
    server = lab.start(lab.build("server.c"), *arguments, stdin=subprocess.PIPE)
    server.stdout.readline()
    return server


def worker_seconds(server):
    server.stdin.write("\n")
    server.stdin.flush()
    return float(server.stdout.readline())


def test_attaching_covers_threads_and_descendants(lab):
    server = start_server(lab)
    recording = lab.record("-p", server.pid, "--", "sleep", "0.6")
    assert {stack[0] for stack in recording.through("steady_work")} == {"server", "helper"}
    recording.assert_whole("steady_work")
    recording.assert_whole("main", "child_work")
    assert not any(stack[0] == "sleep" for stack in recording.stacks)
    assert server.poll() is None


def test_attaching_ends_with_the_last_target(lab):
    program = lab.build("split.c")
    targets = [lab.start(program, seconds) for seconds in ("0.5", "1")]
    recording = lab.record("-p", ",".join(str(target.pid) for target in targets))
    assert set(recording.view("script", "-F", "pid").split()) == {str(t.pid) for t in targets}


def test_attaching_again_and_again_to_threads_that_come_and_go(lab):
    server = start_server(lab, "0")
    for _ in range(200):
        lab.sear("record", "-q", "--call-graph", "none", "-p", server.pid, "--", "true")
    before = worker_seconds(server)
    recording = lab.record("-p", server.pid, "--", "sleep", "2")
    used = worker_seconds(server) - before
    assert 0.8 * used < recording.fold("-S", "steady_work").total() / 1e9 < 1.05 * used


def test_single_threads(lab):
    server = start_server(lab, "0")
    worker = sorted(map(int, os.listdir(f"/proc/{server.pid}/task")))[1]
    recording = lab.record("-t", worker, "--", "sleep", "0.5")
    recording.assert_whole("steady_work")
    assert set(recording.view("script", "-F", "tid").split()) == {str(worker)}


def test_one_cpu_of_a_process(lab):
    server = start_server(lab)
    cpu = max(os.sched_getaffinity(0))
    for tid in os.listdir(f"/proc/{server.pid}/task")[:2]:
        os.sched_setaffinity(int(tid), {cpu})
    recording = lab.record("-C", cpu, "-p", server.pid, "--", "sleep", "0.5")
    assert set(recording.view("script", "-F", "cpu").split()) == {f"[{cpu:03}]"}


def test_a_delay(lab):
    program = lab.build("three.c")
    recording = lab.record("-D", "600", "sh", "-c", f"{lab.build('frames.c')} recurse 1;"
                           f"sleep 0.8; {program}")
    assert recording.count("leaf") == 0
    recording.assert_whole("main", "first")
    assert "has no samples" not in recording.result.stderr


def test_two_thousand_threads(user_lab):
    server = start_server(user_lab, "2000")
    hard = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    command = ["-p", server.pid, "--", "sleep", "0.3"]
    message = user_lab.sear("record", *command, status=125,
                            **limited(resource.RLIMIT_NOFILE, 256)).stderr
    needed = int(message.split(" needs ")[1].split()[0])
    assert "the hard limit is 256" in message and f"--nofile={needed}" in message
    if needed > hard:
        pytest.skip(f"needs {needed} descriptors")
    recording = user_lab.record(*command, **limited(resource.RLIMIT_NOFILE, 1024, needed + 20))
    recording.assert_whole("steady_work")


def test_attaching_after_the_main_thread_has_gone(lab):
    server = start_server(lab, "0", "orphaned")
    wait_until(lambda: "zombie" in open(f"/proc/{server.pid}/status").read())
    lab.record("-p", server.pid, "--", "sleep", "0.4").assert_whole("steady_work")


def test_a_library_loaded_after_the_main_thread_has_gone(lab):
    library = lab.build_library("plugin.c", "liblate.so", "-DWORK_NAME=late")
    (lab / "leave.c").write_text(
        "#include <dlfcn.h>\n#include <pthread.h>\n#include <unistd.h>\n"
        "void *go(void *path) { usleep(100000);"
        ' ((void (*)(double))dlsym(dlopen(path, RTLD_NOW), "run"))(0.1); return 0; }\n'
        "int main(int n, char **a) { pthread_t t; pthread_create(&t, 0, go, a[1]);"
        " pthread_exit(0); }\n")
    lab.record(lab.build("leave.c"), library).assert_whole("go", "run", "late")


def start_container(lab):
    """Inside, ./split is another program, /tmp is private, and pids start at 1."""
    lab.build("split.c")
    lab.build("toy_jit.c")
    script = ("mount -t tmpfs none /tmp && mkdir -p $PWD && cp toy_jit $PWD/split && cd $PWD"
              " && echo && read go && ./split map && ./split map")
    container = lab.start("unshare", "--mount", "--pid", "--fork", "--mount-proc", "sh", "-c",
                          script, stdin=subprocess.PIPE)
    if not container.stdout.readline():
        pytest.skip(f"needs namespaces: {container.stderr.read()}")
    children = open(f"/proc/{container.pid}/task/{container.pid}/children").read()
    return container, children.split()[0]


def test_a_container_from_outside(root_lab):
    container, inside = start_container(root_lab)
    recorder = root_lab.start(root_lab.program, "record", "--container", inside, "--", "sh", "-c",
                              "echo; exec sleep 60")
    recorder.stdout.readline()
    container.communicate("\n")
    assert recorder.wait(20) == 0
    recording = root_lab.recording()
    assert recording.count("for_a") > 400 and recording.count("shallow_leaf") == 0
    recording.assert_whole("main", "stage 2", "for_b")


def test_a_process_that_is_in_no_container(lab):
    target = lab.start("sleep", "60")
    if any(len(part) >= 64 for part in open("/proc/self/cgroup").read().split("/")):
        pytest.skip("the tests are themselves in a container")
    assert "not in a container" in lab.sear("record", "--container", target.pid, status=1).stderr
    assert "no running container" in lab.sear("record", "--container", "f00d1e", status=1).stderr


@pytest.mark.parametrize("deeper", [[], ["unshare", "--pid", "--fork"]], ids=["same", "deeper"])
def test_inside_a_pid_namespace(root_lab, deeper):
    program = root_lab.build("frames.c")
    root_lab.run("unshare", "--pid", "--fork", "--mount-proc", root_lab.program, "record", *deeper,
                 program, "with_100k", env=NO_LEAK_CHECK)
    recording = root_lab.recording()
    recording.assert_whole("main", "with_100k", "leaf", least=80)
    assert all(0 < int(pid) < 20 for pid in recording.view("script", "-F", "pid").split())


def test_under_a_shifted_clock(root_lab):
    started = time.monotonic()
    root_lab.run("unshare", "--time", "--monotonic", "100000", "--boottime", "5000", "--fork",
                 root_lab.program, "record", root_lab.build("frames.c"), "with_100k")
    recording = root_lab.recording()
    recording.assert_whole("main", "with_100k", "leaf", least=80)
    assert 0.1 < recording.info["duration_ns"] / 1e9 < time.monotonic() - started
    assert "suspended" not in recording.view("info")


def test_an_interrupt_leaves_an_attached_target_alone(lab):
    server = start_server(lab)
    recorder = lab.start(lab.program, "record", "-p", server.pid)
    wait_until((lab / "profile.sear").exists)
    time.sleep(0.2)
    recorder.send_signal(signal.SIGINT)
    assert recorder.wait(20) == 0 and server.poll() is None
    assert lab.recording().info["finished"]
