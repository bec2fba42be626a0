"""A rule draws the same kinds of finding in any equal form, and within any larger sound rule."""
import json
import random
from collections import defaultdict

RUNNING = ("==", "JobStatus", "2")
AGE = ("-", "time()", "JobCurrentStartDate")

# Each is the test of a rule to hold, as a tree, with the kind that it draws.
RULES = [
    (None, ("&&", RUNNING, (">", "MemoryUsage", ("*", "RequestMemory", "1.5")))),
    (None, ("&&", RUNNING, (">", "ResidentSetSize", ("*", "RequestMemory", "1024")))),
    (None, ("&&", RUNNING, (">", AGE, "86400"))),
    (None, ("&&", ("=!=", "Exempt", "true"), (">", "DiskUsage", "RequestDisk"))),
    (None, (">", "MemoryUsage", ("?", "isUndefined(Cap)", "8000", "Cap"))),
    ("unit-mismatch", ("&&", RUNNING, (">", "ResidentSetSize", "RequestMemory"))),
    ("unit-mismatch", (">", "MemoryUsage", ("*", "8192", "1024"))),
    ("implausible-size", (">", "MemoryUsage", "48")),
    ("margin-wrong-side", ("&&", RUNNING, (">", ("*", "MemoryUsage", "1.1"), "RequestMemory"))),
    ("margin-wrong-side", (">", ("+", "MemoryUsage", "512"), "RequestMemory")),
    ("inverted-comparison", ("&&", RUNNING, ("<", "MemoryUsage", "RequestMemory"))),
    ("integer-division", (">", ("/", "MemoryUsage", "RequestMemory"), "1.2")),
    ("integer-division", (">", "MemoryUsage", ("*", "RequestMemory", ("/", "3", "2")))),
    ("virtual-size", (">", "ImageSize", ("*", "RequestMemory", "1024"))),
    ("wrong-clock", ("&&", RUNNING, (">", ("-", "time()", "JobStartDate"), "3600"))),
    ("missing-status-guard", (">", AGE, "3600")),
    ("stale-usage", ("&&", RUNNING, ("<", "MemoryUsage", ("/", "RequestMemory", "10")))),
    ("always-fires", ("&&", RUNNING, ("<", AGE, "86400"))),
    ("never-fires", ("&&", ("==", "JobStatus", "1"), RUNNING)),
    ("never-fires", ("&&", ("==", "JobStatus", "5"), (">", "NumJobStarts", "3"))),
    ("undefined-poisoning", ("&&", ("!=", "AcctGroup", '"ops"'), (">", "MemoryUsage", "RequestMemory"))),
    ("undefined-poisoning", (">", "MemoryUsage", ("+", "RequestMemory", "Extra"))),
    ("undefined-comparison", ("&&", ("!=", "MemoryUsage", "undefined"), (">", "MemoryUsage", "RequestMemory"))),
    ("misspelt-attribute", (">", "MemoryUsage", "RequestedMemory")),
    ("submit-name-in-expression", (">", "MemoryUsage", "request_memory")),
    ("wrong-ad", (">", "MemoryUsage", "Memory")),
    ("type-mismatch", ("==", "JobStatus", '"Running"')),
    ("unknown-function", (">", ("-", "now()", "QDate"), "999999")),
    ("operator-precedence", "(MemoryUsage > Cap is undefined ? 8000 : Cap)"),
]
MIRRORED = {">": "<", "<": ">", "==": "==", "!=": "!=", "=!=": "=!=", "*": "*", "+": "+", "&&": "&&"}
OPPOSITE = {">": "<=", "<": ">=", "==": "!=", "!=": "=="}
ALTERNATIVES = ["NumJobStarts > 50", "(JobStatus == 1 && time() - QDate > 9999999)", "DiskUsage > 3 * RequestDisk"]
GUARDS = ["JobUniverse == 5", "JobPrio < 100"]


class Writer:
    """Writes a tree in a form that is chosen at random, and gathers the lines that it needs."""

    def __init__(self, chance):
        self.chance, self.lines = chance, []

    def named(self, text):
        name = f"Part{len(self.lines) * 'x'}Of{len(self.lines)}"
        by_macro = self.chance.random() < 0.5
        self.lines.append(f"{name} = ({text})" + ("" if by_macro else f"\nSUBMIT_ATTRS = $(SUBMIT_ATTRS) {name}"))
        return f"$({name})" if by_macro else name

    def leaf(self, word):
        forms = [word, word, f"({word})"]
        if word[0].isupper() and word.isalpha():
            forms += [word.lower(), f"MY.{word}"]
        return self.chance.choice(forms + ["CurrentTime"] * (word == "time()"))

    def write(self, tree):
        if isinstance(tree, str):
            return self.leaf(tree)
        op, *parts = tree
        a, b, *rest = (self.write(part) for part in parts)
        if op == "?":
            return self.chance.choice([f"({a} ? {b} : {rest[0]})", f"ifThenElse({a}, {b}, {rest[0]})"])
        forms = [f"{a} {op} {b}"]
        forms += [f"{b} {MIRRORED[op]} {a}"] if op in MIRRORED else []
        forms += [f"!({a} {OPPOSITE[op]} {b})"] if op in OPPOSITE else []
        forms += [f"!(!{a} || !{b})"] if op == "&&" else []
        text = self.chance.choice(forms)
        is_constant = all(isinstance(part, str) and part[0].isdigit() for part in parts)
        return self.named(text) if self.chance.random() < 0.15 and not is_constant else f"({text})"

    def rule(self, tree):
        text = self.write(tree)
        for op, others in self.chance.sample([("&&", GUARDS), ("||", ALTERNATIVES)], self.chance.randrange(3)):
            text = "(" + f" {op} ".join(self.chance.sample([text, self.chance.choice(others)], 2)) + ")"
        return "\n".join([*self.lines, f"SYSTEM_PERIODIC_HOLD = {text}", ""])


def test_equal_forms_draw_the_same_findings(plimsoll):
    chance = random.Random(18)
    cases = {f"{number}-{turn}.conf": (kind, Writer(chance).rule(tree))
             for number, (kind, tree) in enumerate(RULES) for turn in range(40)}
    for name, (_, text) in cases.items():
        plimsoll.write(name, text)
    found = defaultdict(set)
    for finding in json.loads(plimsoll("check", "--each", "--json", *cases, status=1).stdout):
        if finding["severity"] != "note":
            found[finding["file"]].add(finding["kind"])
    wrong = {name.split("-")[0]: (kind, found[name], text) for name, (kind, text) in cases.items()
             if found[name] != {kind} - {None}}
    assert not wrong, "\n".join(map(str, wrong.values()))
