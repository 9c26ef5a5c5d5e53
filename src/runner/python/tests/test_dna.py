import json
import os
from unittest import mock

from support import AGENTS, RECORDED_DNA, AgentTest, call, dna_of, gene, load, merged

from summoner.client import ClientTranslation, SummonerClient


class Export(AgentTest):
    def test_the_example_agents_export_the_entries_that_summoner_does(self):
        for file in sorted(RECORDED_DNA.glob("*.json")):
            with self.subTest(file.stem):
                module = load(AGENTS / f"agent_{file.stem}" / "agent.py")
                client = next(value for value in vars(module).values() if isinstance(value, SummonerClient))
                text = client.dna(include_context=True).replace(module.__name__, "__main__")
                header, *entries, trailer = json.loads(text)
                theirs, *recorded = json.loads(file.read_bytes())
                self.assertEqual(entries, recorded)
                self.assertEqual(header["var_name"], theirs["var_name"])
                self.assertLessEqual(theirs["globals"].items(), header["globals"].items())
                self.assertEqual((trailer["type"], trailer["version"]), ("__conclave__", 1))

    def test_an_answer_keeps_its_schema_and_limit(self):
        module = self.module("""
            def ticket(payload):
                return payload["text"]

            @agent.answer(schema=ticket, concurrency=2)
            async def sort(text):
                return text.upper()
        """)
        answering = gene(merged(dna_of(module.agent)), "sort").answering
        self.assertEqual((answering.parse({"text": "a"}), answering.concurrency), ("a", 2))

    def test_values_come_back_as_they_were(self):
        module = self.module("""
            import argparse, collections, re, os.path
            from pathlib import Path
            from urllib import parse
            PAIR, BY_NUMBER, NODES, WHOLE, BIG = (1, 2), {1: "a"}, [Node("b"), Node("a")], 10.0, 2**80
            OTHERS = [Path("x"), re.compile("a+"), b"raw", {3}, float("inf"), argparse.Namespace(n=1)]
            SEEN = collections.defaultdict(list, a=[1])
            FACTOR = 3
            queue = asyncio.Queue(2)

            class Base:
                size = FACTOR

            class Box(Base):
                pass

            def scale(n):
                return n * Box.size

            @agent.receive("a")
            async def values(_):
                scaled = [scale(n) * FACTOR for n in PAIR]
                return repr([PAIR, BY_NUMBER, NODES, WHOLE, BIG, OTHERS, SEEN, scaled, queue.maxsize,
                             parse.quote("a b"), os.path.basename("a/b"), Trigger.ok])
        """)
        self.assertEqual(call(merged(dna_of(module.agent)), "values", 0), call(module.agent, "values", 0))

    def test_a_name_that_closures_bind_differently_is_listed_as_missing(self):
        module = self.module("""
            def add(word, shared):
                @agent.send(word)
                async def say():
                    return word, shared

            add("a", 1)
            add("b", 1)
        """)
        header = dna_of(module.agent)[0]
        self.assertEqual((header["missing"], header["globals"]), (["word"], {"shared": 1}))

    def test_secrets_are_left_out_and_listed_as_missing(self):
        with mock.patch.dict(os.environ, {"SERVICE_TOKEN": "made-up-value"}):
            module = self.module("""
                import os
                API_KEY = "typed-into-the-source"
                HEADERS = {"Authorization": "Bearer " + os.environ["SERVICE_TOKEN"]}
                KEY = "name"

                @agent.send("a")
                async def uses():
                    return API_KEY, HEADERS, KEY
            """)
            text = module.agent.dna(include_context=True)
        self.assertNotRegex(text, "made-up-value|typed-into")
        header = json.loads(text)[0]
        self.assertEqual((header["missing"], header["globals"]), (["API_KEY", "HEADERS"], {"KEY": "name"}))

    def test_every_sender_field_survives_with_inline_guards(self):
        module = self.module("""
            LIMIT = 2

            @agent.send("a --> b", multi=True, on_triggers={Trigger.ok, Trigger.no}, on_actions={Action.MOVE},
                        use_data=True, data_mode="snapshot", every=0.5,
                        run_while=lambda: LIMIT > 0, when_data=lambda data: data > LIMIT)
            async def full(data):
                global LIMIT
                LIMIT = data
        """)
        clone = merged(dna_of(merged(dna_of(module.agent))))
        before, after = gene(module.agent, "full").sending, gene(clone, "full").sending
        for field in ("multi", "on_triggers", "on_actions", "use_data", "data_mode", "every"):
            self.assertEqual(getattr(after, field), getattr(before, field), field)
        self.assertEqual((after.run_while(), after.when_data(2), after.when_data(3)), (True, False, True))
        call(clone, "full", 0)
        self.assertEqual(
            (after.run_while(), before.run_while()), (False, True), "it sees the clone's globals"
        )

    def test_handlers_defined_inside_a_function_keep_their_variables(self):
        module = self.module('''
            def main():
                count = 40

                @agent.receive("a")
                async def bump(_):
                    nonlocal count
                    count += 1
                    return count, """two
            lines"""
            main()
        ''')
        clone = merged(dna_of(module.agent))
        self.assertEqual([call(clone, "bump", 0) for _ in range(2)][1], (42, "two\nlines"))

    def test_a_handlers_own_decorators_are_kept(self):
        module = self.module("""
            import functools

            def twice(handler):
                @functools.wraps(handler)
                async def wrapper(value):
                    return await handler(value) * 2
                return wrapper

            @agent.hook(Direction.SEND)
            @twice
            async def same(value):
                return value
        """)
        self.assertEqual(call(merged(dna_of(module.agent)), "same", 4), 8)


class Translation(AgentTest):
    SOURCE = """
        import math
        lock = asyncio.Lock()

        @agent.receive("a")
        async def names(_: Any):
            return agent, math.pi, lock
    """

    def translated(self, dna, **options):
        clone = ClientTranslation(dna, name="clone", **options)
        clone.initiate_all()
        return clone

    def test_handlers_run_apart_from_their_module(self):
        module = self.module(self.SOURCE)
        clone = self.translated(dna_of(module.agent))
        agent, _, lock = call(clone, "names", 0)
        self.assertIs(agent, clone)
        self.assertIsNot(lock, module.lock)

    def test_dna_with_no_context_loads_and_names_what_is_unbound(self):
        dna = dna_of(self.module(self.SOURCE).agent, context=False)
        clone = ClientTranslation(dna, name="clone", var_name="other")
        with self.assertLogs("clone") as logs:
            clone.initiate_receivers()
        self.assertIn("names uses agent, lock, math.", logs.output[0])

    def test_with_imports_off_no_context_code_runs(self):
        dna = dna_of(self.module(self.SOURCE).agent)[:-1]
        marker = self.folder / "ran"
        dna[0]["recipes"]["lock"] = f"open({str(marker)!r}, 'w').close()"
        clone = self.translated(dna, allow_context_imports=False)
        with self.assertRaisesRegex(NameError, "math"):
            call(clone, "names", 0)
        self.assertFalse(marker.exists())
        self.translated(dna)
        self.assertTrue(marker.exists())

    def test_imports_are_logged_when_they_fail_or_when_asked(self):
        dna = [{"type": "__context__", "imports": ["import math", "import no_such_module"]}]
        dna += dna_of(self.module(self.SOURCE).agent, context=False)
        for verbose, lines in ((False, 1), (True, 2)):
            with self.assertLogs("clone") as logs:
                ClientTranslation(dna, name="clone", verbose_context_imports=verbose)
            self.assertEqual(len(logs.output), lines)
            self.assertIn("no_such_module", logs.output[-1])

    def test_a_lambda_that_summoner_recorded_is_rebuilt(self):
        line = "    run_while=lambda: max(1, 2) == 2)  # comment\n"
        guard = {"kind": "callable", "name": "__main__:<lambda>", "source": line}
        entry = {"type": "send", "route": "a", "every": 1, "fn_name": "f", "source": "async def f(): pass"}
        clone = self.translated([{**entry, **{f"run_while_{key}": value for key, value in guard.items()}}])
        self.assertIs(gene(clone, "f").sending.run_while(), True)
