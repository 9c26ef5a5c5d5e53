"""Writes a wheel of one module, so that installs are tested with no registry: FOLDER PACKAGE MODULE."""

import sys
import zipfile

folder, package, module = sys.argv[1:]
name = package.replace("-", "_")
info = f"{name}-1.0.dist-info"
files = {
    f"{module}.py": f"FROM = {package!r}\n",
    f"{info}/METADATA": f"Metadata-Version: 2.1\nName: {package}\nVersion: 1.0\n",
    f"{info}/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
}
with zipfile.ZipFile(f"{folder}/{name}-1.0-py3-none-any.whl", "w") as wheel:
    for path, text in files.items():
        wheel.writestr(path, text)
    wheel.writestr(f"{info}/RECORD", "".join(f"{path},,\n" for path in [*files, f"{info}/RECORD"]))
