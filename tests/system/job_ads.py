"""Made-up finished jobs, for the tests of advise and report."""
import itertools
import json

SERIAL = itertools.count(1)


class Expression(str):
    """A value that is written as it stands."""


def job(peak, request=4096, **others):
    return {"ClusterId": next(SERIAL), "ProcId": 0, "Owner": "ada", "Cmd": "/bin/fit", "JobStatus": 4,
            "MemoryUsage": peak, "RequestMemory": request, "RemoteWallClockTime": 3600, **others}


def long_form(jobs):
    def spell(value):
        return value if isinstance(value, Expression) else json.dumps(value, ensure_ascii=False)
    return "".join("".join(f"{name} = {spell(value)}\n" for name, value in ad.items()) + "\n" for ad in jobs)
