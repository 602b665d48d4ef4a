"""Time ltr and its peers on the same work, each in a process of its own."""

import os
import subprocess
import sys
import tempfile
import textwrap
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

Command = Sequence[str | Path]

# Peak memory survives a fork, so a small process starts each command and measures it.
_LAUNCHER = """
import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run(sys.argv[1:], check=True)
print("\\nMEASURED", time.perf_counter() - start,
      resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


@dataclass(frozen=True)
class Case:
    """One piece of work. `ours` and each of `peers` are commands that do it."""

    work: str
    interface: str
    """`command`, `python` or `web`."""
    ours: Command
    peers: Mapping[str, Command] = field(default_factory=dict)
    repeats: int = 1
    """The best of this many runs counts."""


def program(name: str, *args: object) -> Command:
    """A program installed beside this Python, such as `ltr` or `ir_measures`."""
    return [Path(sys.executable).with_name(name), *map(str, args)]


def module(name: str, *args: object) -> Command:
    """A module of the benchmarks, run from any folder."""
    path = f"PYTHONPATH={Path(__file__).resolve().parents[1]}"
    return ["env", path, sys.executable, "-m", f"benchmarks.{name}", *map(str, args)]


def script(code: str) -> Command:
    """Python code, timed as a whole process."""
    return [sys.executable, "-c", textwrap.dedent(code)]


def timed(setup: str, work: str, scale: float = 1) -> Command:
    """Python code of which only `work` is timed. `scale` extends a sample to the whole job."""
    return script(
        f"{textwrap.dedent(setup)}\nimport time as _time\n_start = _time.perf_counter()\n"
        f"{textwrap.dedent(work)}\nprint('\\nSECONDS', (_time.perf_counter() - _start) * {scale})"
    )


def compile_sources() -> None:
    """Give ltr the bytecode that installing a package would."""
    command = script("import compileall, ltr; compileall.compile_dir(ltr.__path__[0], quiet=1)")
    subprocess.run(command, cwd=tempfile.gettempdir(), check=True)


def data_dir() -> Path | None:
    """The real data, if `LTR_DATA` names it."""
    return Path(os.environ["LTR_DATA"]).resolve() if os.environ.get("LTR_DATA") else None


def measure(command: Command, folder: Path) -> tuple[float, float]:
    """Seconds and peak megabytes of one run in `folder`, with an empty cache.

    A command that prints a line `SECONDS x` is taken at its word.
    """
    with tempfile.TemporaryDirectory() as cache:
        env = os.environ | {"LTR_CACHE": cache, "LTR_DATA": str(data_dir() or "")}
        launch = [sys.executable, "-S", "-c", _LAUNCHER, *map(str, command)]
        done = subprocess.run(launch, cwd=folder, env=env, capture_output=True, text=True)
    if done.returncode:
        raise RuntimeError(done.stderr[-3000:])
    lines = done.stdout.splitlines()
    _, seconds, peak = lines[-1].split()
    stated = [line.split()[1] for line in lines if line.startswith("SECONDS ")]
    megabyte = 2**20 if sys.platform == "darwin" else 2**10
    return float(stated[-1] if stated else seconds), int(peak) / megabyte
