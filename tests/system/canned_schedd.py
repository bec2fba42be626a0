"""Stand-ins for HTCondor's tools, which answer from files and record how they were called."""
import json

TOOL = r"""#!/bin/sh
name=${0##*/}
{ printf '%s\037' "$name" "$@"; printf '\036'; } >> calls
[ ! -e "$name.fails" ] || { cat "$name.fails" >&2; exit 1; }
case "$name $*" in
"condor_history -limit 1 "*) [ ! -e condor_history.says ] || echo 1.0 ;;
condor_submit\ *) cat > submitted ;;
*) [ ! -e "$name.says" ] || cat "$name.says" ;;
esac
"""


class Expr(str):
    """An attribute's value that is an expression."""


def as_json(value):
    return f"/Expr({value})/" if isinstance(value, Expr) else value


def as_text(value):
    return value if isinstance(value, Expr) else json.dumps(value)


class CannedSchedd:
    def __init__(self, plimsoll, largest_mb=16384):
        self.plimsoll = plimsoll
        for name in ("q", "history", "status", "qedit", "release", "submit", "submit_dag"):
            plimsoll.write(f"tools/condor_{name}", TOOL)
        plimsoll.env["PATH"] = f"{plimsoll.work}/tools:{plimsoll.env['PATH']}"
        plimsoll.write("condor_status.says", f"2048\n{largest_mb}\n")

    def has(self, queue, history=()):
        for name, jobs in (("q", queue), ("history", history)):
            text = json.dumps([{key: as_json(value) for key, value in job.items()} for job in jobs])
            self.plimsoll.write(f"condor_{name}.says", text.replace("/Expr(", r"\/Expr(").replace(')/"', r')\/"'))

    def calls(self, name=None):
        """The argument lists of one tool; or the names of all that were called."""
        path = self.plimsoll.work / "calls"
        calls = [call.split("\x1f")[:-1] for call in path.read_text().split("\x1e")[:-1]] if path.exists() else []
        return [call[1:] for call in calls if call[0] == name] if name else [call[0] for call in calls]

    def evaluate(self, job, *expressions):
        ad = self.plimsoll.write("job.ad", "".join(f"{key} = {as_text(value)}\n" for key, value in job.items()))
        return self.plimsoll("eval", "-quiet", "-my-file", ad, *expressions).stdout.splitlines()

    def matching(self, call, jobs):
        """The ids of the jobs that a call's constraint is true of."""
        ads = "\n".join("".join(f"{key} = {as_text(value)}\n" for key, value in job.items()) for job in jobs)
        constraint = call[call.index("-constraint") + 1]
        return self.plimsoll("q", "-jobads", self.plimsoll.write("jobs.ads", ads), "-all", "-constraint", constraint,
                             "-af", 'strcat(ClusterId, ".", ProcId)').stdout.split()

    def edited(self, jobs):
        """The jobs, by id, as the recorded edits leave them."""
        after = {f"{job['ClusterId']}.{job['ProcId']}": dict(job) for job in jobs}
        for call in self.calls("condor_qedit"):
            for each in self.matching(call, jobs):
                for word in call[call.index("-constraint") + 2:]:
                    name, value = word.split("=", 1)
                    after[each][name] = int(value) if value.isdigit() else Expr(value)
        return after

    def released(self, jobs):
        return [each for call in self.calls("condor_release") for each in self.matching(call, jobs)]
