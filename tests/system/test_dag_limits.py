"""A DAG past a limit is refused, and one just below is read, within 1 GB."""
import pytest

from test_limits import confine

pytestmark = pytest.mark.unsanitized

MILLION = 1000 * 1000


def nodes(count):
    return "".join(f"JOB n{number} n.sub\n" for number in range(count))


def dependencies(lines):
    return nodes(2) + ("PARENT" + " n0" * 1000 + " CHILD n1\n") * lines


@pytest.mark.parametrize("make_text, cause", [
    (lambda: nodes(MILLION + 1), "1000000 nodes"),
    (lambda: dependencies(20_001), "20000000 dependencies"),
    (lambda: nodes(1) + "VARS n0 x=1\n" * (5 * MILLION + 1), "5000000 lines of VARS"),
    (lambda: f"SPLICE {'s' * MILLION} inner.dag\n", "bytes of text"),
], ids=["nodes", "dependencies", "VARS", "names"])
def test_a_dag_past_a_limit_is_refused(plimsoll, make_text, cause):
    plimsoll.write("inner.dag", nodes(2000))
    assert cause in plimsoll("check", plimsoll.write("w.dag", make_text()), status=1, preexec_fn=confine).stdout


def test_a_dag_at_the_limits_is_read(plimsoll):
    plimsoll.write("n.sub", "executable = /bin/true\nqueue\n")
    plimsoll.write("w.dag", nodes(MILLION) + dependencies(20_000).removeprefix(nodes(2)))
    plimsoll("submit-dag", "-no_submit", "w.dag", preexec_fn=confine)
