"""The parts of htcondor2 that speak to daemons, done over plimsoll's commands. Import htcondor2, not this."""
from .collector import ADDRESS, Collector
from .commands import real
from .dags import from_dag
from .schedd import Schedd


def install() -> None:
    real.Collector = Collector
    real.Schedd = Schedd
    real.param.setdefault("COLLECTOR_HOST", ADDRESS)
    real.Submit.from_dag = staticmethod(from_dag)
    # It would look for a credd. The pool reads the tokens from their folder when a job starts.
    real.Submit.issue_credentials = lambda self: None
