"""Usage: flatten.py INCLUDE functions|header. Prints the names of the functions, or the whole API
as one header with no includes of its own and no macros, which any FFI's parser can read."""

import sys
from pathlib import Path

import headers


def flat_header(read: list[headers.Header]) -> list[str]:
    api = headers.Api(read)
    declared = [text for header in read for text in header.declarations]
    opaque = [text for text in declared if text.startswith("typedef") and not {*"({"} & {*text}]
    callbacks = [text for text in declared if text.startswith("typedef") and text.endswith(")")]
    tables = [text for text in declared if text.startswith("typedef") and "{" in text]
    functions = [text.split(" ", 1)[1] for text in declared if text.startswith("FDNNUQ_API")]
    constants = [f"enum {{ {name} = {value} }}" for name, value in api.constants.items()]
    lines = ["/* Generated from the public headers. */", "// clang-format off"]
    lines += ["#include <stddef.h>", "#include <stdint.h>"]
    return lines + [f"{text};" for text in constants + opaque + callbacks + tables + functions]


if __name__ == "__main__":
    read = headers.read(Path(sys.argv[1]))
    names = [function.name for function in headers.Api(read).functions]
    print(*{"functions": names, "header": flat_header(read)}[sys.argv[2]], sep="\n")
