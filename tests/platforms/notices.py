"""notices.py PREFIX WHEEL: copies into an unpacked wheel the licences of what it carries."""

import json
import re
import shutil
import sys
from pathlib import Path

prefix, wheel = map(Path, sys.argv[1:])
names = [path.name for path in wheel.glob("*.libs/*")]
carried = {re.sub(r"-[0-9a-f]{8}\b.*", "", name) + ".so" for name in names} | {"libopenblas.a"}
folder = next(wheel.glob("*.dist-info")) / "licenses"
for record in prefix.glob("conda-meta/*.json"):
    package = json.loads(record.read_text())
    files = {re.sub(r"\.so\..*", ".so", name.removeprefix("lib/")) for name in package["files"]}
    if carried & files:
        (folder / package["name"]).mkdir(parents=True)
        about = f"{package['name']} {package['version']}, from conda-forge: {package['license']}\n"
        (folder / package["name"] / "ABOUT").write_text(about)
        texts = Path(package["extracted_package_dir"]) / "info/licenses"
        if texts.exists():
            shutil.copytree(texts, folder / package["name"], dirs_exist_ok=True)
