"""The folders under src/ include only what cmake/Layers.cmake lets them."""
import re

from harness import ROOT

SOURCES = sorted(path for path in (ROOT / "src").glob("*/**/*") if path.suffix in (".c", ".h"))


def layer_of(path):
    return path.relative_to(ROOT / "src").parts[0]


def allowed_layers():
    allowed = {}
    table = (ROOT / "cmake" / "Layers.cmake").read_text()
    for name, uses in re.findall(r"^layer\((\w+)(?: USES ([a-z ]+))?", table, re.M):
        allowed[name] = {name}.union(*(allowed[used] for used in uses.split()))
    return allowed


def test_includes_follow_the_table():
    allowed = allowed_layers()
    strays = [f"{path.relative_to(ROOT)} includes {header}" for path in SOURCES
              for header in re.findall(r'^#include "(.*)"', path.read_text(), re.M)
              if header.split("/")[0] not in allowed[layer_of(path)] or ".." in header]
    assert SOURCES and not strays


def test_only_the_store_speaks_sql():
    assert {layer_of(path) for path in SOURCES if "sqlite3" in path.read_text()} <= {"store"}


def test_only_the_command_line_prints():
    printing = re.compile(r"(?<![\w.>])(printf|puts|putchar|perror|exit)\(|\b(stdout|stderr)\)")
    code = {path: re.sub(r'/\*.*?\*/|"(\\.|[^"\\\n])*"', "", path.read_text(), flags=re.S) for path in SOURCES}
    assert [path.name for path in SOURCES if layer_of(path) != "cli" and printing.search(code[path])] == ["alloc.c"]
