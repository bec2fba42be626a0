"""The JVM, Node and Go size themselves by the most that the job may have, whatever the meter."""
import re
import shutil
import subprocess

import pytest

from guarding import meters
from harness import PLIMSOLL

each_meter = pytest.mark.parametrize("meter", meters())

HEAP = """public class Heap { public static void main(String[] words) {
    byte[][] live = new byte[Integer.parseInt(words[0]) * 10][];
    for (int i = 0; i < 20000; i++) live[i % live.length] = new byte[100000];
    System.out.println(Runtime.getRuntime().maxMemory() >> 20); } }"""


def variables(pool, **commands):
    pool.run("", executable="/usr/bin/env", output="env", **commands)
    return dict(line.split("=", 1) for line in pool.plimsoll.read("env").splitlines())


@pytest.mark.parametrize("commands, ceiling", [
    ({"request_memory": 500}, 512),
    ({"request_memory": 128, "retry_request_memory": "256, 1000"}, 1024),
    ({"request_memory": 128, "retry_request_memory": "RequestMemory * 2"}, 2048),
    ({"request_memory": "auto"}, 2048),
])
def test_they_are_told_the_ceiling(pool, commands, ceiling):
    seen = variables(pool, **commands)
    assert f"-XX:MaxRAM={ceiling}m" in seen["JAVA_TOOL_OPTIONS"]
    assert seen["GOMEMLIMIT"] == f"{ceiling - ceiling // 10}MiB"
    assert ceiling // 2 <= int(seen["NODE_OPTIONS"].removeprefix("--max-old-space-size=")) < ceiling


def test_a_job_that_may_have_the_whole_machine_is_told_nothing(pool):
    pool.plimsoll.config.write_text("")
    assert not {"JAVA_TOOL_OPTIONS", "NODE_OPTIONS", "GOMEMLIMIT"} & set(variables(pool, request_memory="auto"))


def test_what_the_job_sets_wins(pool):
    seen = variables(pool, environment='"JAVA_TOOL_OPTIONS=-Xmx77m GOMEMLIMIT=off NODE_OPTIONS=--no-warnings"')
    assert (seen["JAVA_TOOL_OPTIONS"], seen["GOMEMLIMIT"]) == ("-Xmx77m", "off")
    assert re.fullmatch(r"--max-old-space-size=\d+ --no-warnings", seen["NODE_OPTIONS"])


@pytest.mark.parametrize("request_memory", [1024, "auto"])
def test_what_its_submitter_was_told_is_not_the_jobs_own(pool, request_memory):
    pool.plimsoll.config.write_text("")
    names = "JAVA_TOOL_OPTIONS", "NODE_OPTIONS", "GOMEMLIMIT", "PLIMSOLL_RUNTIME_MIB"

    def told(**commands):
        seen = variables(pool, getenv=True, **commands)
        return {name: seen[name] for name in names if name in seen}

    pool.plimsoll.env["NODE_OPTIONS"] = "--no-warnings"
    alone = told(request_memory=request_memory)
    pool.plimsoll.env.update(told(request_memory=256))
    assert told(request_memory=request_memory) == alone


@pytest.mark.parametrize("outer, inner", [(500, 1000), (1000, 500)])
def test_a_guard_within_a_guard_tells_the_lower_ceiling(plimsoll, outer, inner):
    seen = plimsoll("guard", "--memory", outer, "--", PLIMSOLL, "guard", "--memory", inner, "printenv", "GOMEMLIMIT")
    assert seen.stdout == "450MiB\n"


@pytest.fixture(scope="module")
def heap_class(tmp_path_factory):
    folder = tmp_path_factory.mktemp("java")
    (folder / "Heap.java").write_text(HEAP)
    subprocess.run(["javac", folder / "Heap.java"], check=True)
    return folder


@pytest.mark.full
@each_meter
@pytest.mark.parametrize("request_memory, options, least, most", [
    ("1GB", "", 650, 710), ("auto", "", 950, 1070), ("1GB", "-Xmx600m", 570, 600)])
def test_a_jvm_with_much_garbage_and_300_mb_alive(pool, heap_class, meter, request_memory, options, least, most):
    pool.configure(MEMORY=1500, PLIMSOLL_METER=meter)
    pool.run(f"{options} -cp {heap_class} Heap 300", executable=shutil.which("java"), output="out",
             request_memory=request_memory)
    assert least <= int(pool.plimsoll.read("out")) <= most


@pytest.mark.full
@each_meter
def test_node(plimsoll, meter):
    show = "console.log(require('v8').getHeapStatistics().heap_size_limit >> 20)"
    assert 700 <= int(plimsoll("guard", "--meter", meter, "--memory", "1GB", "node", "-e", show).stdout) < 950


@pytest.mark.full
@each_meter
def test_go_with_much_garbage_and_300_mb_alive(plimsoll, meter):
    source = plimsoll.write("churn.go", """package main
        func main() { live := make([][]byte, 300)
            for i := 0; i < 1500; i++ { live[i%300] = make([]byte, 1<<20)
                for j := 0; j < 1<<20; j += 4096 { live[i%300][j] = 1 } } }""")
    subprocess.run(["go", "build", "-o", plimsoll.work / "churn", source], check=True)
    plimsoll("guard", "--meter", meter, "--memory", 512, "./churn")
