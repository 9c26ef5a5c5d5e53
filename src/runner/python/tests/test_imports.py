import ast
import graphlib
import importlib.util
import subprocess
import sys
import unittest
from pathlib import Path

import summoner

ROOT = Path(summoner.__file__).parents[1]


def import_graph(sources):
    """Every import counts, in a function or under TYPE_CHECKING too, and so do the packages on its way."""
    modules = {name.removesuffix(".__init__") for name in sources}
    graph = {}
    for name, source in sources.items():
        module, package = name.removesuffix(".__init__"), name.rpartition(".")[0]
        targets = set()
        for node in ast.walk(ast.parse(source)):
            if isinstance(node, ast.Import):
                targets.update(alias.name for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                base = importlib.util.resolve_name("." * node.level + (node.module or ""), package)
                named = [f"{base}.{alias.name}" for alias in node.names]
                targets.update(each if each in modules else base for each in named)
        above = {other for other in modules for target in targets if target.startswith(f"{other}.")}
        graph[module] = (targets & modules) | {each for each in above if not name.startswith(f"{each}.")}
    return graph


def check(sources):
    graphlib.TopologicalSorter(import_graph(sources)).prepare()


class Imports(unittest.TestCase):
    def test_the_package_has_no_cycle(self):
        files = {".".join(file.relative_to(ROOT).with_suffix("").parts): file for file in ROOT.rglob("*.py")}
        self.assertIn("summoner.client.client", files)
        check({name: file.read_bytes() for name, file in files.items()})

    def test_hidden_cycles_are_found(self):
        for back in ("if TYPE_CHECKING:\n from .a import A", "def f():\n import p.a"):
            with self.subTest(back), self.assertRaises(graphlib.CycleError):
                check({"p.__init__": "", "p.a": "from . import b", "p.b": back})

    def test_a_start_loads_no_dna_code(self):
        code = "import launch, sys, summoner.client; print([m for m in sys.modules if '._dna' in m])"
        self.assertEqual(subprocess.check_output([sys.executable, "-c", code], cwd=ROOT).strip(), b"[]")
