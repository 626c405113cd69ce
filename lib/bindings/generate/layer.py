"""Usage: layer.py INCLUDE OUTPUT DEPFILE. Writes the raw layer that OUTPUT's suffix asks for."""

import sys
from pathlib import Path

import fortran_layer
import headers
import python_layer


def main(include: Path, output: Path, depfile: Path) -> None:
    read = headers.read(include)
    source = {".py": python_layer.source, ".f90": fortran_layer.source}[output.suffix]
    output.write_text(source(headers.Api(read)), encoding="utf-8")
    inputs = [include / "fdnnuq.h", include / "fdnnuq", *(header.path for header in read)]
    escaped = [str(path).replace(" ", r"\ ") for path in (output, *inputs)]
    depfile.write_text(f"{escaped[0]}: {' '.join(escaped[1:])}\n", encoding="utf-8")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
