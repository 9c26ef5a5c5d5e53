import json

from support import RECORDED_DNA, AgentTest, call, dna_of, gene, merged, running

from summoner.client import ClientMerger
from summoner.protocol.triggers import load_triggers

PARENT = """
    NAME = agent.name

    @agent.send("out", on_triggers={Trigger.ok}, use_data=True)
    async def speak(data):
        return NAME, agent

    @agent.receive("a --> b")
    async def hear(_):
        return None

    @agent.hook(Direction.SEND, priority=1)
    async def sign(payload):
        return payload

    @agent.hook(Direction.SEND, priority=1)
    async def seal(payload):
        return payload

    @agent.download_states()
    async def commit(_):
        return None

    @agent.upload_states()
    async def report(_):
        return "a"
"""
IN_ORDER = ["report", "commit", "sign", "seal", "hear", "speak"]


class Sources(AgentTest):
    def test_every_form_of_source_gives_the_same_genes(self):
        dna = dna_of(self.module(PARENT).agent)
        file = self.folder / "a dna é.json"
        file.write_bytes(json.dumps(dna, indent=1).replace("\n", "\r\n").encode("utf-8-sig"))
        live = [self.module(PARENT).agent, {"client": self.module(PARENT).agent, "var_name": "agent"}]
        for source in (
            *live,
            dna,
            file,
            str(file),
            {"dna_list": dna},
            {"dna_path": file, "var_name": "agent"},
        ):
            with self.subTest(str(source)[:40]):
                merger = merged(source)
                self.assertEqual(running(merger), [f"A.{name}" for name in IN_ORDER])
                self.assertEqual(call(merger, "speak", 0), ("A", merger))

    def test_rebound_globals_win_in_live_and_dna_sources(self):
        parent = self.module(PARENT).agent
        for source in (dna_of(parent), parent):
            self.assertEqual(call(merged(source, rebind_globals={"NAME": "new"}), "speak", 0)[0], "new")

    def test_templates_are_closed_unless_asked_not_to(self):
        for close in (True, False):
            template = self.module(PARENT).agent
            ClientMerger([template], close_subclients=close)
            self.assertEqual(template.loop.is_closed(), close)

    def test_each_step_adds_its_own_genes_once(self):
        merger = ClientMerger([self.module(PARENT).agent])
        merger.flow().activate()
        self.assertEqual(running(merger), [])
        steps = {"senders": 1, "receivers": 2, "hooks": 4, "download_states": 5, "upload_states": 6, "all": 6}
        for step, count in steps.items():
            getattr(merger, f"initiate_{step}")()
            self.assertEqual(len(running(merger)), count, step)

    def test_summoners_dna_takes_its_triggers_from_rebound_globals(self):
        with self.assertRaisesRegex(ValueError, "announce.*on_triggers.*names ok.*rebind_globals"):
            merged(RECORDED_DNA / "Turnstile.json")
        triggers = load_triggers(text="ok\nshort")
        merger = merged(RECORDED_DNA / "Turnstile.json", rebind_globals={"Trigger": triggers})
        self.assertEqual(gene(merger, "refuse").sending.on_triggers, {triggers.short})


class Fusing(AgentTest):
    def pair(self):
        return merged(self.module(PARENT, "A").agent, dna_of(self.module(PARENT, "B").agent))

    def test_the_last_source_wins_each_clash_and_each_loser_is_reported(self):
        with self.assertLogs("merged") as logs:
            merger = self.pair()
        self.assertEqual(running(merger), [*(f"B.{name}" for name in IN_ORDER[:-1]), "A.speak", "B.speak"])
        self.assertEqual([record.getMessage() for record in logs.records], merger.overrides)
        self.assertEqual(
            merger.overrides,
            [
                "B.report overrides A.report as the upload_states handler.",
                "B.commit overrides A.commit as the download_states handler.",
                "B.sign overrides A.sign as the send hook of priority (1,).",
                "B.sign overrides A.seal as the send hook of priority (1,).",
                "B.hear overrides A.hear as the receiver on 'a--[]-->b'.",
            ],
        )

    def test_a_merge_exports_and_merges_again_without_loss(self):
        first = self.pair()
        second = merged(dna_of(first))
        self.assertEqual(running(second), running(first))
        speakers = [each.handler.__globals__["NAME"] for each in second._genome.active if each.kind == "send"]
        self.assertEqual(speakers, ["A", "B"])

        def without_modules(dna):
            return [{key: value for key, value in entry.items() if key != "module"} for entry in dna]

        self.assertEqual(without_modules(dna_of(second)), without_modules(dna_of(first)))


class Refusals(AgentTest):
    def test_a_sender_that_needs_flows_fails_before_any_is_added(self):
        plain = self.module("@agent.send('a')\nasync def plain(): pass").agent
        merger = ClientMerger([plain, dna_of(self.module(PARENT).agent)])
        with self.assertRaisesRegex(RuntimeError, r"A\.speak.*activate"):
            merger.initiate_senders()
        self.assertEqual(running(merger), [])

    def test_bad_dna_names_the_entry_and_the_field(self):
        good = {"type": "send", "route": "a", "fn_name": "f", "source": "async def f(): pass"}
        ours = {"type": "__conclave__", "version": 1}
        faults = {
            'entry 2: the field "route" is missing': {**good, "route": None},
            'entry 2: the field "source" must be text': {**good, "source": 5},
            "entry 2: an entry is an object": "text",
            r"entry 2 \(f\): .*syntax": {**good, "source": "async def f() pass pass ("},
            r"entry 2 \(g\): its source does not define g": {**good, "fn_name": "g"},
            r'entry 2 \(f\): "on_actions" names Jump': {**good, "on_actions": ["Jump"]},
            r"entry 2 \(f\): its run_while, gone, has no source": {
                **good,
                "every": 1,
                "run_while_kind": "callable",
                "run_while_name": "__main__:gone",
            },
            "newer Conclave": {**ours, "version": 2},
            "not Python": {**ours, "strands": [{"name": "T", "language": "typescript"}]},
        }
        for words, entry in faults.items():
            with self.subTest(words), self.assertRaisesRegex(ValueError, words):
                merged([good, entry])

    def test_a_damaged_file_is_refused(self):
        file = self.folder / "dna.json"
        for words, text in {
            "not valid JSON": '[{"type"',
            "too deeply": "[" * 10**5,
            "larger": " " * 2**25,
        }.items():
            file.write_text(text)
            with self.subTest(words), self.assertRaisesRegex(ValueError, f"dna.json.*{words}"):
                ClientMerger([file])

    def test_unknown_entry_types_are_ignored(self):
        self.assertEqual(running(merged([{"type": "from_the_future"}])), [])
        with self.assertWarnsRegex(UserWarning, "entry 1 is left out.*'Receive'"):
            merged([{"type": "Receive", "source": "async def f(_): pass"}])
