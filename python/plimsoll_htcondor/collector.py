"""Collector: the pool's slots, and an ad for each daemon that the pool stands in for."""
import socket
from typing import Any, Optional, Sequence, Union

from classad2 import ClassAd, ExprTree

from .commands import Constraint, Partial, failure, flag, read_ads, real, run

DAEMON_TYPES = {"Schedd": "Scheduler", "Collector": "Collector", "Negotiator": "Negotiator", "Master": "DaemonMaster"}
SLOT_TYPES = ("Startd", "Slot", "Any")
ADDRESS = "<127.0.0.1:0>"


def daemon_ad(my_type: str) -> ClassAd:
    version, platform = run("version").stdout.splitlines()[:2]
    host = socket.gethostname()
    return ClassAd({"MyType": my_type, "Name": host, "Machine": host, "MyAddress": ADDRESS,
                    "CondorVersion": version, "CondorPlatform": platform})


def job_counts(*args: object) -> dict[str, int]:
    """As in a schedd's summary ad."""
    statuses = run("q", *args, "-af", "JobStatus").stdout.split()
    names = {"Idle": "1", "Running": "2", "Removed": "3", "Completed": "4", "Held": "5", "Suspended": "7"}
    return {"Jobs": len(statuses), **{name: statuses.count(status) for name, status in names.items()}}


def is_this_machine(name: str) -> bool:
    return name == ADDRESS or run("q", "-name", name, "-limit", 1, "-af", "ProcId", check=False).returncode == 0


class Collector(Partial):
    def __init__(self, pool: Union[str, ClassAd, Sequence[str], None] = None, security: object = None) -> None:
        names = [pool] if isinstance(pool, str) else [pool["MyAddress"]] if isinstance(pool, ClassAd) else pool
        if names and not any(not name or is_this_machine(name) for name in names):
            raise failure(f"cannot reach {', '.join(names)}: with plimsoll's overlay there is only your own pool")

    def query(self, ad_type: Any = real.AdType.Any, constraint: Constraint = None,
              projection: Optional[list[str]] = None, statistics: Optional[str] = None) -> list[ClassAd]:
        if not isinstance(ad_type, real.AdType):
            raise TypeError("ad_type must be an htcondor.AdType")
        ads = read_ads("status", constraint=constraint, projection=projection) if ad_type.name in SLOT_TYPES else []
        for name, my_type in DAEMON_TYPES.items():
            if ad_type.name not in (name, "Any"):
                continue
            ad = daemon_ad(my_type)
            if name == "Schedd":
                counts = job_counts()
                ad.update({f"Total{state}Jobs": counts[state] for state in ("Idle", "Running", "Held", "Removed")},
                          TotalJobAds=counts["Jobs"])
            if not flag("-constraint", constraint) or ExprTree(str(constraint)).eval(ad) is True:
                ads.append(ClassAd({key: ad[key] for key in projection if key in ad}) if projection else ad)
        return ads

    def locateAll(self, daemon_type: Any) -> list[ClassAd]:
        if daemon_type.name == "Startd":
            return [daemon_ad("Machine")]
        return [daemon_ad(DAEMON_TYPES[daemon_type.name])] if daemon_type.name in DAEMON_TYPES else []

    def locate(self, daemon_type: Any, name: Optional[str] = None) -> Optional[ClassAd]:
        ads = self.locateAll(daemon_type)
        if name is None and not ads:
            raise failure("Unable to locate local daemon.")
        return ads[0] if ads and (name is None or is_this_machine(name)) else None

    def directQuery(self, daemon_type: Any, name: Optional[str] = None, projection: Optional[list[str]] = None,
                    statistics: Optional[str] = None) -> ClassAd:
        if self.locate(daemon_type, name) is None:
            raise failure(f"Unable to locate {name}.")
        return self.query(real.AdType[daemon_type.name], None, projection)[0]
