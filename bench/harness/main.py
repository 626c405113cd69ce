"""Run benchmark cases, and merge their rows into build/bench/results.json and one table."""

import argparse
import json
import os
import re
import subprocess
import sys
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from harness import BUILD, SOURCE
from table import Row, markdown

RESULTS = SOURCE / "build/bench/results.json"
PUBLISHED = SOURCE / "docs/performance.json"
PAGE = SOURCE / "docs/performance.md"
MARKERS = re.compile(r"(?<=<!-- results -->\n).*(?=<!-- end of results -->)", re.DOTALL)
THREAD_COUNTS = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS")

Results = dict[str, dict[str, Any]]


@dataclass(frozen=True)
class Case:
    name: str
    area: str
    command: list[str]


def registered_cases() -> list[Case]:
    entries = json.loads((BUILD / "meson-info/intro-benchmarks.json").read_text())
    return [Case(e["name"], e["suite"][0].partition(":")[2], e["cmd"]) for e in entries]


def setup(*command: str | Path) -> None:
    """Call one of the shell functions that the run scripts share."""
    script = SOURCE / ".ci/setup.sh"
    subprocess.run(["bash", "-c", '. "$0" && "$@"', script, *command], check=True)


def environment(case: Case, quick: bool) -> dict[str, str]:
    """Install the area's peers, and give the variables that its cases run with."""
    variables = dict.fromkeys(THREAD_COUNTS, "1") | {"PYTHONPATH": str(SOURCE / "bench/harness")}
    # Compiling the peers afresh for every case would take a quarter of a quick run.
    variables["PYTHONDONTWRITEBYTECODE"] = ""
    variables["PYTHONPYCACHEPREFIX"] = str(SOURCE / "build/peers/bytecode")
    if quick:
        variables["FDNNUQ_BENCH_QUICK"] = "1"
    area = SOURCE / "bench" / case.area
    if (area / "requirements.txt").exists() or case.command[0] == os.environ["FDNNUQ_PYTHON"]:
        lists = sorted(area.glob("requirements.txt" if quick else "requirements*.txt"))
        lists = lists or [SOURCE / "bench/harness/requirements.txt"]
        # Areas that pin the same NumPy share an environment, and so one copy of PyTorch and JAX.
        numpy = re.findall(r"numpy==(.*)", "".join(each.read_text() for each in lists))[0]
        folder = SOURCE / f"build/peers/numpy-{numpy}"
        setup("need_python", folder, *lists)
        variables["FDNNUQ_VENV"] = os.environ.get("FDNNUQ_VENV") or str(folder)
    return os.environ | variables


def run(case: Case, quick: bool) -> list[Row]:
    setup("build", f"bench-{case.name}")
    rows = []
    with subprocess.Popen(
        case.command,
        env=environment(case, quick),
        cwd=RESULTS.parent,
        stdout=subprocess.PIPE,
        text=True,
    ) as process:
        for line in process.stdout or ():
            if line.startswith("ROW\t"):
                rows.append(Row.parse(line))
            else:
                print(line, end="", file=sys.stderr)
    if process.returncode or not rows:
        raise subprocess.CalledProcessError(process.returncode, case.command)
    return rows


def machine() -> str:
    name = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    return f"{name[1] if name else os.uname().machine}, {len(os.sched_getaffinity(0))} cores"


def record(rows: list[Row], quick: bool) -> dict[str, Any]:
    fields = [asdict(row) | {"ratio": row.ratio, "met": row.met} for row in rows]
    return {"machine": machine(), "quick": quick, "rows": fields}


def load(path: Path) -> Results:
    return dict(json.loads(path.read_text())["cases"]) if path.exists() else {}


def save(path: Path, results: Results) -> None:
    path.write_text(json.dumps({"version": 1, "cases": results}, indent=1) + "\n")


def table(results: Results, cases: list[Case]) -> str:
    shown = {case.name: results[case.name] for case in cases if case.name in results}
    rows = [
        Row(**{key: fields[key] for key in Row.__annotations__})
        for result in shown.values()
        for fields in result["rows"]
    ]
    machines = "; ".join(sorted({result["machine"] for result in shown.values()}))
    quick = ", ".join(f"`{name}`" for name, result in shown.items() if result["quick"])
    note = f" With `--quick`: {quick}." if quick else ""
    return f"{markdown(rows)}\nMeasured on: {machines}.{note}\n"


def publish(results: Results, cases: list[Case]) -> None:
    merged = load(PUBLISHED) | results
    page, found = MARKERS.subn(lambda _: table(merged, cases), PAGE.read_text())
    if not found:
        raise SystemExit(f"{PAGE} lacks <!-- results --> and <!-- end of results -->")
    save(PUBLISHED, {case.name: merged[case.name] for case in cases if case.name in merged})
    PAGE.write_text(page)


def main() -> int:
    parser = argparse.ArgumentParser(prog="bench/run", description=__doc__)
    parser.add_argument("names", nargs="*", help="cases or areas (default: all)")
    parser.add_argument("--quick", action="store_true", help="fewer seeds and smaller sizes")
    parser.add_argument("--list", action="store_true", help="name the cases, and run none")
    parser.add_argument("--no-run", action="store_true", help="use the stored results")
    parser.add_argument("--docs", action="store_true", help="merge into docs/performance.md")
    arguments = parser.parse_args()

    cases = registered_cases()
    names = set(arguments.names)
    if unknown := names - {name for case in cases for name in (case.name, case.area)}:
        parser.error(f"no case or area is called {', '.join(sorted(unknown))}: see --list")
    chosen = [case for case in cases if not names or names & {case.name, case.area}]
    if arguments.list:
        print("\n".join(f"{case.area:14}{case.name}" for case in chosen))
        return 0

    RESULTS.parent.mkdir(parents=True, exist_ok=True)
    results, failed = load(RESULTS), []
    for case in [] if arguments.no_run else chosen:
        print(f"Running {case.name}", file=sys.stderr)
        try:
            results[case.name] = record(run(case, arguments.quick), arguments.quick)
        except subprocess.CalledProcessError:
            results.pop(case.name, None)
            failed.append(case.name)
        save(RESULTS, results)
    print(table(results, chosen), end="")
    if arguments.docs:
        publish({case.name: results[case.name] for case in chosen if case.name in results}, cases)
    if failed:
        print(f"Failed, or gave no rows: {', '.join(failed)}", file=sys.stderr)
    return bool(failed)


if __name__ == "__main__":
    sys.exit(main())
