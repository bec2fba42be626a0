"""Prints the seconds that htcondor2 takes to submit 10,000 held jobs, and to read them in part and whole."""
import time
from importlib import import_module

JOBS = 10_000
ATTRIBUTES = ["ClusterId", "ProcId", "JobStatus", "Args", "RequestMemory"]

htcondor2 = import_module("htcondor2")
schedd = htcondor2.Schedd()
job = htcondor2.Submit(executable="/bin/true", arguments="$(n)", request_memory="64", hold="true")

began = time.perf_counter()
assert schedd.submit(job, itemdata=({"n": str(n)} for n in range(JOBS))).num_procs() == JOBS
while len(schedd.query(f"ProcId == {JOBS - 1}", ["ProcId"])) != 1:
    pass
print(time.perf_counter() - began)

for projection in ATTRIBUTES, []:
    began = time.perf_counter()
    assert sum(ad["JobStatus"] == 5 for ad in schedd.query(projection=projection)) == JOBS
    print(time.perf_counter() - began)

began = time.perf_counter()
assert all(ad.eval("RequestDisk") for ad in schedd.query())
print(time.perf_counter() - began)

began = time.perf_counter()
assert all(list(ad) for ad in schedd.query())
print(time.perf_counter() - began)
