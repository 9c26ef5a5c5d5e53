import asyncio
import importlib.util
import itertools
import json
import logging
import sys
import tempfile
import textwrap
import unittest
from pathlib import Path

from summoner.client import ClientMerger

AGENTS = Path(__file__).parents[4] / "agents"
RECORDED_DNA = Path(__file__).parents[1] / "fixtures" / "dna"

PRELUDE = """\
import asyncio
from typing import Any
from summoner.client import SummonerClient
from summoner.protocol import Action, Direction, Move, Node, Stay
agent = SummonerClient(name={name!r})
flow = agent.flow().activate()
flow.add_arrow_style(stem="-", brackets=("[", "]"), separator=",", tip=">")
Trigger = flow.triggers(json_dict={{"ok": None, "no": None}})
"""

_numbers = itertools.count()


class AgentTest(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)
        # Warnings are checked with assertLogs, and would only clutter the output.
        self.addCleanup(setattr, logging.StreamHandler, "emit", logging.StreamHandler.emit)
        logging.StreamHandler.emit = lambda *_: None

    def module(self, source, name="A"):
        """Imports an agent whose flow is on, with the triggers ok and no."""
        file = self.folder / f"agent_{next(_numbers)}.py"
        file.write_text(PRELUDE.format(name=name) + textwrap.dedent(source), encoding="utf-8")
        return load(file)


def load(file):
    spec = importlib.util.spec_from_file_location(f"loaded_{next(_numbers)}", file)
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def dna_of(client, context=True):
    return json.loads(client.dna(include_context=context))


def merged(*sources, **options):
    merger = ClientMerger(list(sources), name="merged", **options)
    merger.flow().activate()
    merger.initiate_all()
    return merger


def gene(client, name):
    return next(gene for gene in client._genome.active if gene.name == name)


def call(client, name, *arguments):
    return asyncio.run(gene(client, name).handler(*arguments))


def running(client):
    return [f"{gene.origin.name}.{gene.name}" for gene in client._genome.active]
