import asyncio
import json
import unittest

from summoner.aurora import SummonerAgent


class KeyedReceive(unittest.TestCase):
    def receiver(self, **options):
        agent, log = SummonerAgent("A"), []

        @agent.keyed_receive("move", **options)
        async def on_move(payload):
            log.append(f"begin {payload['tag']}")
            await asyncio.sleep(0)
            log.append(f"end {payload['tag']}")

        async def deliver(payloads):
            await asyncio.gather(*map(agent._genome.active[0].handler, payloads))
            return log

        return agent, lambda *payloads: asyncio.run(deliver(payloads))

    def test_one_key_waits_and_another_does_not(self):
        _, deliver = self.receiver(key_by=lambda payload: payload["player"])
        log = deliver(
            *({"player": tag[0], "tag": tag} for tag in ("a1", "a2", "b1")), "no key", {"player": []}
        )
        self.assertEqual(log, ["begin a1", "begin b1", "end a1", "end b1", "begin a2", "end a2"])

    def test_a_repeat_is_dropped_until_its_key_is_forgotten(self):
        agent, deliver = self.receiver(key_by="player", seq_by="seq", seq_history_max_entries=1)
        for tag, seq in (("a1", 2), ("a2", "2"), ("a3", 1), ("a4", None), ("b1", 1), ("a5", 1)):
            log = deliver({"player": tag[0], "seq": seq, "tag": tag})
        self.assertEqual(log[::2], ["begin a1", "begin a4", "begin b1", "begin a5"])
        self.assertEqual(agent.keyed_receive_replay_stats(), {"routes": 1, "entries": 1, "evictions": 2})
        agent.clear_keyed_receive_replay_state("move")
        self.assertEqual(deliver({"player": "a", "seq": 1, "tag": "a6"})[-1], "end a6")

    def test_its_dna_keeps_the_key(self):
        agent, _ = self.receiver(key_by="player")
        [entry] = json.loads(agent.dna())
        self.assertEqual(
            [entry[key] for key in ("type", "key_by_value", "fn_name")],
            ["aurora:keyed_receive", "player", "on_move"],
        )
        with self.assertRaisesRegex(RuntimeError, "allow_lossy"):
            agent.dna(flavor="core")
