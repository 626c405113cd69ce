"""tally.py BUILD LOG: a line for each result in meson's JSON log, and for each skip inside one.

A program that skips some of its tests still exits with 0, so its output is read for them.
"""

import json
import re
import sys
from pathlib import Path


def skips(output):
    """The name and reason of each test that cmocka, the examples' harness or pytest skipped."""
    for block in output.split("[ RUN      ] ")[1:]:
        reason = re.search(r"^skipped: (.*)", block, re.MULTILINE)
        name = block.split()[0]
        if reason or f"[  SKIPPED ] {name}\n" in block:
            yield name, reason[1] if reason else "it gave no reason"
    for count, place, reason in re.findall(r"^SKIPPED \[(\d+)\] (\S+): (.*)", output, re.MULTILINE):
        yield from [(Path(place).name, reason)] * int(count)


def results(build, test):
    name = re.split(r"[ :]", test["name"])[-1]
    output = test.get("stdout", "") + test.get("stderr", "")
    skipped = [f"skipped {build}/{name}/{case}: {reason}" for case, reason in skips(output)]
    if test["result"] == "SKIP":
        reason = re.search(r"^skipped: (.*)", output, re.MULTILINE)
        yield f"skipped {build}/{name}: {reason[1] if reason else 'it gave no reason'}"
    elif test["result"] != "OK":
        yield "failed"
    else:
        yield from skipped
        if not 0 < output.count("[ RUN      ] ") <= len(skipped):
            yield "passed"


if __name__ == "__main__":
    lines = Path(sys.argv[2]).read_text().splitlines()
    for line in lines:
        print(*results(sys.argv[1], json.loads(line)), sep="\n")
    sys.exit(not lines)
