"""Uses htcondor2 as its clients do, and prints what it is told. The .out file is what HTCondor tells it."""
import time
from pathlib import Path

import classad2
import htcondor2
from htcondor2 import JobAction, Submit, dags

schedd = htcondor2.Schedd(htcondor2.Collector().locate(htcondor2.DaemonType.Schedd))


def show(label, action):
    try:
        answer = action()
    except Exception as error:
        answer = type(error).__name__
    print(f"{label}: {answer}")


def rows(ads, *names):
    return sorted([ad.get(name) for name in names] for ad in ads)


def queued(result, *names):
    return rows(schedd.query(f"ClusterId == {result.cluster()}", ["ProcId", *names]), "ProcId", *names)


def totals(*args):
    return {name: count for name, count in sorted(schedd.act(*args).items()) if count and name != "TotalJobAds"}


def finished(result, *names, history=schedd.history):
    while len(ads := history(f"ClusterId == {result.cluster()}", list(names))) < result.num_procs():
        time.sleep(0.05)
    return rows(ads, *names)


def held(**more):
    return Submit({"executable": "/bin/echo", "hold": "true", "request_memory": "64", **more})


plain = schedd.submit(held(arguments="n$(ProcId)", **{"+Tier": '"a b"', "MY.List": "{1, [x = 2]}"}), count=3)
cluster = plain.cluster()
show("result", lambda: (plain.first_proc(), plain.num_procs(), plain.clusterad()["Cmd"]))
show("query", lambda: queued(plain, "Args", "Tier", "JobStatus", "RequestMemory"))
show("whole ad", lambda: [(ad["List"][1]["x"], type(ad.lookup("Requirements"))) for ad in schedd.query(limit=1)])
first, again = (schedd.query("ProcId == 0", ["ProcId", "Args", "RequestDisk", "DiskUsage"])[0] for _ in range(2))
show("as a ClassAd", lambda: (first["Args"], first["args"], isinstance(again, classad2.ClassAd), "Absent" in first,
                              classad2.ExprTree("ProcId + 1").eval(again), first == first))
show("callback", lambda: schedd.query(classad2.ExprTree("ProcId > 0"), ["ProcId"], lambda ad: ad["ProcId"] % 2 or None))
show("summary", lambda: rows(schedd.query(opts=htcondor2.QueryOpt.SummaryOnly), "Jobs", "Held", "Idle"))
show("method", lambda: queued(plain, "JobSubmitMethod"))
show("limit of 0", lambda: schedd.query(limit=0))
show("no match", lambda: schedd.query("false"))
show("bad constraint", lambda: schedd.query("1 +"))
show("bad projection", lambda: schedd.query("true", "ProcId"))

pairs = held(**{"+Pair": '"$(a)|$(b)"'})
show("dicts", lambda: queued(schedd.submit(pairs, 2, itemdata=iter([{"a": "x, y", "b": "1"}, {"a": "z"}])), "Pair"))
show("strings", lambda: queued(schedd.submit(held(arguments="$(item)"), itemdata=iter(["p q", "r"])), "Args"))
show("own items", lambda: queued(schedd.submit(Submit(f"{pairs}".replace("queue\n", "") +
                                                      "queue a, b from (\n1, 2\n3, 4\n)\n")), "Pair"))
show("queue", lambda: queued(schedd.submit(pairs, queue="2 a in (u, v)"), "Pair"))


def own(statement, **more):
    text = f'executable = /bin/echo\nhold = true\nN = 2\n+Pair = "$(a)$(Step)"\nqueue {statement}\n'
    return [pair for _, pair in queued(schedd.submit(Submit(text), **more), "Pair")]


show("own slice", lambda: own("a from [1:] (\nu\nv\nw\n)"))
show("own macro", lambda: own("$(N) a in (\nu v\n)"))
show("count over a macro", lambda: own("$(N) a in (u)", count=3))
show("count over a product", lambda: own("2 * 2", count=3))
show("newline", lambda: schedd.submit(pairs, itemdata=iter([{"a": "x\ny"}])))
show("both", lambda: schedd.submit(pairs, count=1, queue="1"))
show("bad expression", lambda: schedd.submit(held(requirements="1 +")))
show("no description", lambda: schedd.submit({}))

show("edit", lambda: [schedd.edit(cluster, "Tier", classad2.quote("c")), schedd.edit([f"{cluster}.1"], "Extra", "-1")])
show("edited", lambda: queued(plain, "Tier", "Extra"))
show("edit of nothing", lambda: schedd.edit("false", "Tier", "1"))
show("edit refused", lambda: schedd.edit(cluster, "ClusterId", "9"))
show("vacate a held job", lambda: totals(JobAction.Vacate, [f"{cluster}.0"]))
show("suspend a held job", lambda: totals(JobAction.Suspend, [f"{cluster}.0"]))
show("continue a held job", lambda: totals(JobAction.Continue, [f"{cluster}.0"]))
show("not found", lambda: totals(JobAction.Remove, ["999999.0"]))
show("act on nothing", lambda: totals(JobAction.Remove, "false"))
show("bad job", lambda: totals(JobAction.Remove, ["-all"]))
show("remove", lambda: totals(JobAction.Remove, f"{cluster}.2"))
show("release", lambda: totals(JobAction.Release, f"ClusterId == {cluster} && ProcId < 2"))
show("reschedule", schedd.reschedule)
show("history", lambda: finished(plain, "ProcId", "JobStatus"))
show("match", lambda: len(schedd.history("true", ["ProcId"], match=2)))
show("since", lambda: schedd.history("true", ["ProcId"], since=cluster))
schedd.act(JobAction.Remove, "JobStatus == 5")

logged = schedd.submit(Submit(executable="/bin/sh", arguments="\"-c 'exit 3'\"", log="events",
                              request_memory="64"))
ends = (event for event in htcondor2.JobEventLog("events").events(None) if event.type.name == "JOB_TERMINATED")
show("event", lambda: next(ends)["ReturnValue"])
show("epochs", lambda: finished(logged, "ProcId", "ExitCode", history=schedd.jobEpochHistory))

# As Snakemake's executor plugin does it.
began, step = int(time.time()), Submit({"executable": "/bin/false", "log": "$(ClusterId).log", "request_cpus": "1"})
step.issue_credentials()
step = htcondor2.Schedd().submit(step)
finished(step, "ProcId")
show("plugin", lambda: rows(schedd.history(constraint=f"ClusterId == {step.cluster()} || ClusterId == 0", since=began,
                                           projection=["ExitCode", "ExitBySignal"], match=2),
                            "ExitCode", "ExitBySignal"))

dag = dags.DAG()
node = Submit(executable="/bin/mkdir", arguments="made-$(n)", request_memory="64", universe="local")
dag.layer(name="a", submit_description=node, vars=[{"n": "1"}, {"n": "2"}]).child_layer(
    name="b", submit_description=node, vars=[{"n": "3"}])
manager = schedd.submit(Submit.from_dag(str(dags.write_dag(dag, Path.cwd())), {"force": True, "MaxJobs": 2}))
show("dag", lambda: (finished(manager, "ExitCode", "DAG_NodesDone"), sorted(map(str, Path().glob("made-*")))))
options = {"force": 2, "AppendLines": "tier = gold", "DumpRescue": False}
show("options", lambda: Submit.from_dag("dagfile.dag", options)["tier"])
show("bad switch", lambda: Submit.from_dag("dagfile.dag", {"force": "yes"}))
show("no dag", lambda: Submit.from_dag("absent.dag"))

collector = htcondor2.Collector()
show("by its knob", lambda: len(htcondor2.Collector(htcondor2.param["COLLECTOR_HOST"]).query(htcondor2.AdType.Schedd)))
show("direct", lambda: collector.directQuery(htcondor2.DaemonType.Schedd)["MyType"])
show("slots", lambda: rows(collector.query(htcondor2.AdType.Startd, "PartitionableSlot", ["SlotID"]), "SlotID"))
show("schedds", lambda: rows(collector.query(htcondor2.AdType.Schedd, projection=["MyType"]), "MyType"))
