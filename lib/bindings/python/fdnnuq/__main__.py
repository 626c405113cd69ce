"""The command line: python -m fdnnuq."""

import argparse
import sys
from pathlib import Path

from .errors import Error
from .posterior import Posterior


def _report(arguments: argparse.Namespace) -> None:
    out = arguments.output or arguments.posterior.with_suffix(".html")
    try:
        from .report import write_report

        write_report(arguments.posterior, out)
    except ModuleNotFoundError as error:
        raise SystemExit(f"The report needs {error.name}: pip install 'fdnnuq[report]'") from None
    print(out)


def _summary(arguments: argparse.Namespace) -> None:
    print(Posterior.read(arguments.posterior).summary(histograms=arguments.histograms), end="")


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m fdnnuq")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    report = commands.add_parser("report", help="write a posterior as one HTML page")
    report.add_argument("-o", "--output", type=Path, help="default: the input's path, with .html")
    summary = commands.add_parser("summary", help="print a posterior's summary")
    summary.add_argument("--histograms", action="store_true", help="draw each parameter too")
    for command, action in ((report, _report), (summary, _summary)):
        command.add_argument("posterior", type=Path, help="a netCDF file that the library wrote")
        command.set_defaults(action=action)
    arguments = parser.parse_args()
    try:
        arguments.action(arguments)
    except (Error, OSError, ValueError) as error:
        sys.exit(f"fdnnuq: {error}")


if __name__ == "__main__":
    main()
