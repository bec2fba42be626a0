"""Schedd: the pool's queue and history."""
import re
from tempfile import NamedTemporaryFile
from typing import Any, Callable, Iterable, Optional, Union

from classad2 import ClassAd, ClassAdException, ExprTree

from .collector import Collector, job_counts
from .commands import Constraint, Partial, failure, failure_of, flag, read_ads, real, run, warn_of
from .submit_text import Item, assignments, own_queue_arguments, with_count, write_items

JobSpec = Union[list[str], str, int, ExprTree]
Since = Union[int, str, ExprTree, None]

JOB_ID = re.compile(r"\d+(\.\d+)?")
TOTALS = re.compile(r"^(\d+) Succeeded, (\d+) Failed, (\d+) Not Found, (\d+) Bad Status, (\d+) Already Done, "
                    r"(\d+) Permission Denied$", re.M)
TOTAL_NAMES = ("Success", "Error", "NotFound", "BadStatus", "AlreadyDone", "PermissionDenied")
ACTIONS = {"Hold": ["hold"], "Release": ["release"], "Remove": ["rm"], "RemoveX": ["rm", "-forcex"],
           "Vacate": ["vacate_job"], "VacateFast": ["vacate_job", "-fast"], "Suspend": ["suspend"],
           "Continue": ["continue"]}
PYTHON_SUBMIT_METHOD = 2
OWN_ITEMS: Iterable[Item] = iter(())  # stands for those of the description's queue statement


def selection(job_spec: JobSpec) -> list[str]:
    """The words that name these jobs to a command. None of them can be taken for a flag or a user."""
    if isinstance(job_spec, list):
        if not all(isinstance(each, str) for each in job_spec):
            raise TypeError("All elements of the job_spec list must be strings.")
        if not all(JOB_ID.fullmatch(each) for each in job_spec):
            raise ValueError("All elements of the job_spec list must be strings of the form clusterID[.procID]")
        return job_spec or ["-constraint", "false"]
    if not isinstance(job_spec, (str, int, ExprTree)):
        raise TypeError("The job_spec must be list of strings, a string, an int, or an ExprTree.")
    if not isinstance(job_spec, ExprTree) and JOB_ID.fullmatch(str(job_spec)):
        return [str(job_spec)]
    try:
        return ["-constraint", repr(ExprTree(str(job_spec)))]
    except ClassAdException:
        raise ValueError("The job_spec string must be a clusterID[.procID] or the string form of an ExprTree.")


def limited(most: int) -> list[object]:
    return ["-limit", most] if most > 0 else []


def past_ads(constraint: Constraint, projection: Optional[list[str]], match: int, since: Since,
             *args: str) -> list[ClassAd]:
    if isinstance(since, int):
        since = f"ClusterId == {since}"
    return read_ads("history", *args, *limited(match), *flag("-since", since), constraint=constraint,
                    projection=projection)


def cluster_ad(cluster: int) -> ClassAd:
    """The queue is read before the history, so no job slips between them."""
    ads = read_ads("q", f"{cluster}.0") or read_ads("history", f"{cluster}.0", "-limit", 1)
    ad = ads[0] if ads else ClassAd({"ClusterId": cluster})
    ad.pop("ProcId", None)
    return ad


class Schedd(Partial):
    def __init__(self, location: Optional[ClassAd] = None) -> None:
        if location is not None and not isinstance(location, ClassAd):
            raise TypeError("location must be a ClassAd")
        Collector(location)

    def submit(self, description: Any, count: int = 0, spool: bool = False,
               itemdata: Optional[Iterable[Item]] = OWN_ITEMS, queue: Optional[str] = None) -> Any:
        if not isinstance(description, real.Submit):
            raise TypeError("description must be an htcondor2.Submit object")
        if queue is not None and (count or itemdata is not OWN_ITEMS):
            raise ValueError("queue and count/itemdata are mutually exclusive")
        with NamedTemporaryFile("w", encoding="utf-8", prefix="plimsoll-items.") as items:
            if queue is not None:
                arguments = re.sub(r"(?i)^queue\b", "", queue)
            elif itemdata is OWN_ITEMS:
                arguments = own_queue_arguments(description, items)
            else:
                arguments = "" if itemdata is None else write_items(items, itemdata)
            method = description.getSubmitMethod()
            done = run("submit", "-terse", "-disable", *["-spool"] * spool,
                       f"MY.JobSubmitMethod={method if method >= 0 else PYTHON_SUBMIT_METHOD}", "-",
                       text=f"{assignments(description)}queue {with_count(arguments, count)}\n")
        queued = re.match(r"(\d+)\.0 - \d+\.(\d+)", done.stdout)
        if not queued:
            raise ValueError("invalid Queue statement")
        warn_of(done.stderr)
        return real.SubmitResult(int(queued[1]), 0, int(queued[2]) + 1, cluster_ad(int(queued[1])), None)

    def query(self, constraint: Constraint = "True", projection: Optional[list[str]] = None,
              callback: Optional[Callable[[ClassAd], Any]] = None, limit: int = -1, opts: int = 0) -> list[Any]:
        if opts & (real.QueryOpt.AutoCluster | real.QueryOpt.GroupBy):
            raise failure("Query fetch option unsupported by this schedd.")
        if opts & real.QueryOpt.SummaryOnly:
            ads = [ClassAd(dict(job_counts(*flag("-constraint", constraint)), MyType="Summary"))]
        else:
            ads = read_ads("q", *limited(limit), constraint=constraint, projection=projection) if limit else []
        return ads if callback is None else [result for result in map(callback, ads) if result is not None]

    def history(self, constraint: Constraint = None, projection: Optional[list[str]] = None, match: int = -1,
                since: Since = None) -> list[ClassAd]:
        return past_ads(constraint, projection, match, since)

    def jobEpochHistory(self, constraint: Constraint = None, projection: Optional[list[str]] = None, match: int = -1,
                        since: Since = None, ad_type: Union[str, list[str], None] = None) -> list[ClassAd]:
        kinds = ad_type.split(",") if isinstance(ad_type, str) else ad_type or []
        if {kind.strip().upper() for kind in kinds} - {"", "EPOCH"}:
            raise failure(f"plimsoll records only ads of the type EPOCH, and not {ad_type}")
        return past_ads(constraint, projection, match, since, "-epochs")

    def act(self, action: Any, job_spec: JobSpec, reason: Union[str, tuple[str, int], None] = None) -> ClassAd:
        if not isinstance(action, real.JobAction):
            raise TypeError("action must be a JobAction")
        if action.name not in ACTIONS:
            raise failure(f"plimsoll does not have the job action {action.name}")
        command, *words = ACTIONS[action.name]
        text, subcode = reason if isinstance(reason, tuple) else (reason or "Python-initiated action", None)
        jobs = selection(job_spec)
        done = run(command, *words, "-totals", *flag("-reason", text if command in ("hold", "release", "rm") else None),
                   *flag("-subcode", subcode if command == "hold" else None), *jobs, check=False)
        found = TOTALS.search(done.stdout)
        if not found:
            raise failure_of(done)
        totals = {f"Total{name}": int(count) for name, count in zip(TOTAL_NAMES, found.groups())}
        if jobs[0] == "-constraint" or not all("." in job for job in jobs):
            totals["TotalNotFound"] = 0
        return ClassAd({**totals, "TotalJobAds": job_counts()["Jobs"],
                        "TotalChangedAds": int(totals["TotalSuccess"] > 0)})

    def edit(self, job_spec: JobSpec, attr: str, value: Union[str, ExprTree], flags: int = 0) -> int:
        done = run("qedit", *selection(job_spec), "--", attr, repr(value) if isinstance(value, ExprTree) else value)
        edited = re.search(r"for (\d+) matching job", done.stdout)
        return int(edited[1]) if edited else 0

    def reschedule(self) -> None:
        run("reschedule")

    def spool(self, result: object) -> None:
        """The inputs were copied by submit."""

    def retrieve(self, job_spec: JobSpec) -> None:
        run("transfer_data", *selection(job_spec))
