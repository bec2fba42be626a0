"""What every benchmark uses: timing beside a peer, and the rows that come of it."""
import statistics
import subprocess
import time
from dataclasses import dataclass
from typing import Any, Callable, Optional, Sequence


@dataclass
class Row:
    """One line of the results. `target` is in words; `met` is None where there is no target."""
    measure: str
    ours: str
    peer: str = ""
    ratio: str = ""
    target: str = ""
    met: Optional[bool] = None


def duration(seconds: float) -> str:
    return f"{seconds:.3g} s" if seconds >= 0.9995 else f"{seconds * 1000:.3g} ms"


def median_time(action: Callable[[], object], runs: int = 5) -> float:
    """The median wall time of `action`, in seconds."""
    times = []
    for _ in range(runs):
        began = time.perf_counter()
        action()
        times.append(time.perf_counter() - began)
    return statistics.median(times)


def command_time(command: Sequence[Any], runs: int = 5, **options: Any) -> float:
    """The median wall time of a command that must succeed, with its output thrown away."""
    words = [str(word) for word in command]
    return median_time(lambda: subprocess.run(words, check=True, stdout=subprocess.DEVNULL, **options), runs)


def speedup(measure: str, ours_s: float, peer_name: str, peer_s: float, target: float = 2) -> Row:
    """A row for a time that should be at least `target` times as short as the peer's."""
    ratio = peer_s / ours_s
    return Row(measure, duration(ours_s), f"{peer_name} {duration(peer_s)}",
               f"{ratio:.3g}x" if ratio < 999 else f"{ratio:.0f}x", f"{target:g}x", ratio >= target)
