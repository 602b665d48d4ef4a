"""Time every feature beside its best peer: `python -m benchmarks [PART...] [--small]`."""

import argparse
import importlib
import re
import sys
import tempfile
from pathlib import Path

from benchmarks.harness import Case, compile_sources, measure
from ltr.core.tables.results import ResultSheet

PARTS = [
    path.stem
    for path in sorted(Path(__file__).parent.glob("[a-z]*.py"))
    if "\ndef cases(" in path.read_text(encoding="utf-8")
]
FORMATS = {"seconds": ",.3f", "MB": ",.0f", "peer seconds": ",.3f", "ratio": ",.1f"}


def run(case: Case, folder: Path) -> dict[str, object]:
    commands = {"": case.ours, **case.peers}
    rounds = [{n: measure(c, folder) for n, c in commands.items()} for _ in range(case.repeats)]
    best = {name: min(times[name] for times in rounds) for name in commands}
    print(case.work, {n or "ltr": round(t, 3) for n, (t, _) in best.items()}, file=sys.stderr)
    seconds, megabytes = best.pop("")
    row = {"work": case.work, "through": case.interface, "seconds": seconds, "MB": megabytes}
    if best:
        peer = min(best, key=best.get)
        row |= {"best peer": peer, "peer seconds": best[peer][0], "ratio": best[peer][0] / seconds}
    return row


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(PARTS)}; all by default")
    parser.add_argument("--small", action="store_true", help="leave out the large inputs")
    parser.add_argument("--only", default="", help="just the rows whose work matches this pattern")
    args = parser.parse_args()
    compile_sources()
    for part in args.parts or PARTS:
        cases = importlib.import_module(f"benchmarks.{part}").cases
        rows = []
        for large in [False] if args.small else [False, True]:
            with tempfile.TemporaryDirectory() as folder:
                chosen = (c for c in cases(Path(folder), large) if re.search(args.only, c.work))
                rows += [run(case, Path(folder)) for case in chosen]
        table = ResultSheet("", rows, formats=FORMATS).to_markdown()
        print(f"### {part.title()}\n\n{table}", flush=True)


if __name__ == "__main__":
    main()
