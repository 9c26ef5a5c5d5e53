"""Writes a wheel of one module, to test installs with no registry: FOLDER PACKAGE MODULE [VERSION]."""

import sys
import zipfile

folder, package, module, version = [*sys.argv[1:], "1.0"][:4]
name = package.replace("-", "_")
info = f"{name}-{version}.dist-info"
files = {
    f"{module}.py": f"FROM = {package!r}\n",
    f"{info}/METADATA": f"Metadata-Version: 2.1\nName: {package}\nVersion: {version}\n",
    f"{info}/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
}
with zipfile.ZipFile(f"{folder}/{name}-{version}-py3-none-any.whl", "w") as wheel:
    for path, text in files.items():
        wheel.writestr(path, text)
    wheel.writestr(f"{info}/RECORD", "".join(f"{path},,\n" for path in [*files, f"{info}/RECORD"]))
