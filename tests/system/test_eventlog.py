"""Event logs, against HTCondor's own reader."""
import json

import pytest

from harness import SHARED, TESTS, condor_tool

pytestmark = pytest.mark.full

READER = """
import htcondor2, json, sys
logs = [[dict(event) for event in htcondor2.JobEventLog(path).events(0)] for path in sys.argv[1:]]
print(json.dumps(logs, default=str))
"""


def read_by_htcondor(paths):
    return json.loads(condor_tool("python", "-c", READER, *paths, check=True).stdout)


def test_htcondor_reads_every_event_that_we_write():
    """unit/eventlog_forms.c holds the writer to these files. Each event has the next proc number."""
    logs = read_by_htcondor(TESTS / "samples" / f"every-event.{form}" for form in ("log", "xml", "json"))
    for events in logs:
        assert [event["Proc"] for event in events] == list(range(24)) and events[-1]["MyType"] == "JobAbortedEvent"
        for name in ("EventTypeNumber", "Reason", "HoldReason", "ErrorMsg", "LogNotes", "UserNotes", "ReturnValue"):
            assert [event.get(name) for event in events] == [event.get(name) for event in logs[0]]
        ended = next(event for event in events if event["MyType"] == "JobTerminatedEvent")
        assert {"MemoryUsage": 201, "RequestMemory": 100, "Memory": 128, "RequestDisk": 220200960000, "CpusUsage": 0.25,
                "AssignedGPUs": "GPU-0,GPU-1", "a_licence_with_a_long_name": 1}.items() <= ended.items()


def test_real_logs_give_the_same_jobs_peaks_and_requests(plimsoll):
    paths = sorted((SHARED / "corpus" / "eventlog").glob("*.log"))
    if not paths:
        pytest.skip("the corpus is not here")
    for path, events in zip(paths, read_by_htcondor(paths)):
        expected = {}
        for event in events:
            if event.get("Cluster", -1) >= 0:
                name = f"{event['Cluster']}.{event['Proc']}"
                peak, request = expected.get(name, (0, None))
                expected[name] = max(peak, event.get("MemoryUsage", 0)), event.get("RequestMemory", request)
        groups = json.loads(plimsoll("advise", "--json", "--jobs", path).stdout)["groups"]
        ours = [(job["job"], (job["peak_mb"] or 0, job["requested_mb"]))
                for group in groups for job in group["job_list"]]
        assert sorted(ours) == sorted(expected.items()), path.name
