import importlib
import json
import logging
import re

from support import AGENTS, AgentTest

from summoner._bridge.shape import describe_client
from summoner.client import SummonerClient
from summoner.logger import configure_logger, get_logger
from summoner.protocol import Action, Direction
from summoner.protocol.payload import recover_with_types, wrap_with_types
from summoner.protocol.triggers import load_triggers
from summoner.utils import load_config


async def one(value):
    return value


async def none():
    return None


class Registration(AgentTest):
    def test_a_decorator_needs_its_parentheses(self):
        for name in ("upload_states", "download_states", "hook", "receive", "send"):
            with self.subTest(name), self.assertRaisesRegex(TypeError, rf"parentheses.*@client\.{name}\("):
                getattr(SummonerClient("A"), name)(one)

    def test_mistakes_are_refused_with_the_fix(self):
        client = SummonerClient("A")

        async def yields():
            yield 1

        moves = {Action.MOVE}
        mistakes = {
            "async def": lambda: client.receive("a")(lambda message: None),
            "does not yield": lambda: client.send("a")(yields),
            "one argument": lambda: client.hook(Direction.SEND)(none),
            "no arguments": lambda: client.send("a")(one),
            "route is text": lambda: client.receive(1),
            "Direction.RECEIVE": lambda: client.hook("receive"),
            "tuple of integers": lambda: client.receive("a", priority="high"),
            "above zero": lambda: client.send("a", every=0),
            "needs every": lambda: client.send("a", run_while=True),
            "needs on_actions": lambda: client.send("a", use_data=True),
            "need use_data": lambda: client.send("a", on_actions=moves, when_data=bool),
            "cannot be async": lambda: client.send("a", on_actions=moves, use_data=True, when_data=one),
            "Trigger.ok": lambda: client.send("a", on_triggers={"ok"}),
            "activate": lambda: client.send("a", on_actions=moves, use_data=True),
        }
        for words, mistake in mistakes.items():
            with self.subTest(words), self.assertRaisesRegex((TypeError, ValueError, RuntimeError), words):
                mistake()
        self.assertEqual(client.dna(), "[]")

    def test_an_empty_filter_is_not_an_absent_one(self):
        client = SummonerClient("A")
        client.send("a", on_actions={Action.MOVE}, on_triggers=set())(none)
        client.send("b", on_actions={Action.MOVE})(none)
        genes = describe_client("A", client.flow(), client._genome.active)["genes"]
        self.assertEqual([gene.get("onTriggers") for gene in genes], [[], None])

    def test_the_public_names_are_those_that_the_manual_lists(self):
        page = (AGENTS.parent / "docs" / "python.md").read_text(encoding="utf-8")
        rows = re.findall(r"^\| `(summoner[\w.]*)` +\|(.*?)\|", page, re.MULTILINE)
        self.assertEqual(len(rows), 8)
        for name, listed in rows:
            module = importlib.import_module(name)
            self.assertCountEqual(re.findall(r"`(\w+)`", listed), module.__all__, name)
            self.assertLessEqual(set(module.__all__), set(dir(module)))

    def test_helpers_are_where_summoners_dna_imports_them_from(self):
        self.assertIs(importlib.import_module("summoner.utils.json_handlers").load_config, load_config)

    def test_a_name_that_we_lack_says_so(self):
        with self.assertRaisesRegex(ImportError, "does not provide summoner.protocol.StateTape"):
            from summoner.protocol import StateTape  # noqa: F401
        with self.assertRaisesRegex(ImportError, "does not provide summoner.protocol.validation"):
            importlib.import_module("summoner.protocol.validation")
        with self.assertRaisesRegex(AttributeError, "does not provide SummonerClient.handle_session"):
            SummonerClient("A").handle_session()

    def test_a_config_that_is_not_json_is_refused(self):
        with self.assertRaisesRegex(ValueError, "use None"):
            SummonerClient("A").run(config_dict={"port": float("inf")})

    def test_run_without_the_runtime_names_the_command(self):
        with self.assertRaisesRegex(RuntimeError, "conclave run"):
            SummonerClient("A").run(config_dict={})


class Files(AgentTest):
    def test_a_file_is_read_alike_however_it_was_saved(self):
        for encoding in ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"):
            with self.subTest(encoding):
                file = self.folder / "saved"
                file.write_bytes("ok\r\n\r\nerror # é\r\n\tshort\r\n".encode(encoding))
                self.assertEqual(load_triggers(file).short.path, (1, 0))
                file.write_bytes('{\r\n"host": "é"}'.encode(encoding))
                self.assertEqual(load_config(file), {"host": "é"})

    def test_a_malformed_file_names_its_line(self):
        file = self.folder / "broken"
        file.write_text('{\n"port": ,\n}')
        with self.assertRaisesRegex(ValueError, "broken:2"):
            load_config(file)
        for name in ("not a name", "class"):
            file.write_text(f"ok\n{name}\n")
            with self.assertRaisesRegex(ValueError, "broken:2"):
                load_triggers(file)

    def test_sampling_keeps_a_share_of_the_lines_and_every_warning(self):
        logger = get_logger("sampled")
        for rate, kept in ((0.5, ["0", "2", "warning"]), ("0", ["warning"])):
            configure_logger(logger, {"sample_rate": rate})
            with self.assertLogs(logger) as logs:
                for number in range(4):
                    logger.info(number)
                logger.warning("warning")
            self.assertEqual([record.getMessage() for record in logs.records], kept)

    def test_the_log_file_keeps_only_the_listed_keys(self):
        logger = get_logger("a.b")
        settings = {"enable_file_log": True, "enable_json_log": True, "log_keys": ["kept"]}
        configure_logger(logger, {**settings, "log_file_path": self.folder, "enable_console_log": False})
        record = logger.makeRecord("a.b", logging.INFO, "", 0, {"kept": 1, "dropped": 2}, (), None)
        self.assertEqual(json.loads(logger.handlers[0].format(record))["message"], {"kept": 1})
        self.assertEqual(logger.handlers[0].baseFilename, str(self.folder / "a_b.log"))


class Payloads(AgentTest):
    def test_a_payload_that_contains_itself_is_refused(self):
        payload = []
        payload.append(payload)
        with self.assertRaisesRegex(ValueError, "contains itself"):
            wrap_with_types(payload)

    def test_a_line_nested_too_deeply_is_refused(self):
        with self.assertRaisesRegex(ValueError, "200 levels"):
            recover_with_types("[" * 2000 + "]" * 2000)

    def test_triggers_of_two_trees_are_equal_by_name(self):
        first, second = load_triggers(text="ok\nerror"), load_triggers(text="error\nok")
        self.assertEqual(first.ok, second.ok)
        self.assertNotEqual(first.ok, second.error)
