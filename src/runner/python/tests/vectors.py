"""Holds the Python twin of the protocol to a folder of Summoner's vectors: vectors.py FOLDER.

Prints a JSON list of [id, outcome, reason]. An outcome is "pass", "fail", or "differ" where Conclave
corrects the reference on purpose and the correction held.
"""

import json
import operator
import sys
from pathlib import Path

from summoner.protocol import Flow, Move, Node, Stay, Test
from summoner.protocol.payload import recover_with_types, wrap_with_types
from summoner.protocol.triggers import load_triggers

REFUSED = "refused"


def attempt(action):
    try:
        return action()
    except ValueError:
        return REFUSED


def expected(case):
    return REFUSED if "error" in case["expect"] else case["expect"]


def node_json(node):
    return {
        "kind": node.kind,
        "values": None if node.values is None else list(node.values),
        "text": str(node),
    }


def parsed(route, styles):
    flow = Flow()
    for style in styles.values():
        flow.add_arrow_style(**style)
    result = flow.parse_route(route)
    events = {"Move": Move(None), "Stay": Stay(None), "Test": Test(None), "none": None}
    return {
        **{part: [node_json(n) for n in getattr(result, part)] for part in ("source", "label", "target")},
        "style": dict(zip(flow.arrows, styles)).get(result.style),
        "canonical": str(result),
        "is_arrow": result.is_arrow,
        "is_initial": result.is_initial,
        "activates": {name: [str(n) for n in result.activated_nodes(e)] for name, e in events.items()},
    }


def route_case(case, document):
    styles = {name: document["styles"][name] for name in case["styles"]}
    actual = attempt(lambda: parsed(case["route"], styles))
    if "expect_any_of" in case:
        alone = (attempt(lambda n=n: parsed(case["route"], {n: styles[n]})) for n in styles)
        allowed = [REFUSED if "error" in each else each for each in case["expect_any_of"]]
        first = next((each for each in alone if each != REFUSED), REFUSED)
        return (
            actual,
            actual if actual in allowed and actual in (first, REFUSED) else first,
            "first style wins",
        )
    long = [style for style in styles.values() if len(style["separator"]) > 1]
    if len(long) == 1 and long[0]["separator"] in case["route"] and expected(case) == REFUSED:
        route = case["route"].replace(long[0]["separator"], ";")
        short = attempt(lambda: parsed(route, {"short": {**long[0], "separator": ";"}})["activates"])
        return actual if actual == REFUSED else actual["activates"], short, "a long separator splits"
    return actual, expected(case)


def style_case(case, _):
    return attempt(lambda: Flow().add_arrow_style(**case["style"]) or {"ok": True}), expected(case)


def matching_case(case, _):
    gate, state = Node(case["gate"]), Node(case["state"])
    return (gate.accepts(state), gate == state), (case["accepts"], case["equal"])


def node_case(case, _):
    return attempt(lambda: node_json(Node(case["token"]))), expected(case)


def trigger_case(case, _):
    triggers = attempt(lambda: load_triggers(text=case.get("text"), json_dict=case.get("dict")))
    if case["group"] == "faulty":
        return triggers, REFUSED, "a malformed tree is refused"
    wanted = expected(case)
    if REFUSED in (triggers, wanted):
        return triggers, wanted
    signals = {each["name"]: getattr(triggers, each["name"]) for each in wanted["signals"]}
    comparisons = ("gt", "ge", "lt", "le", "eq")
    return {
        "tree": case.get("dict", triggers._tree),
        "signals": [
            {"name": s.name, "path": list(s.path), "parent": triggers.name_of(*s.path[:-1])}
            for s in signals.values()
        ],
        "name_of": [{**each, "name": triggers.name_of(*each["path"])} for each in wanted["name_of"]],
        "compare": [
            [a, b, [op for op in comparisons if getattr(operator, op)(signals[a], signals[b])]]
            for a, b, _ in wanted["compare"]
        ],
    }, wanted


def encode_case(case, _):
    return wrap_with_types(json.loads(case["value_json"])), case["line"]


def decode_case(case, _):
    value = recover_with_types(case["line"])
    if case.get("lossless") is False:
        return json.dumps(value["content"]), case["sent_json"], "what was sent arrives unaltered"
    if case["group"] == "faulty":
        return "content" in value, True, "the client survives"
    return json.dumps(value), case["expect"].get("value_json", "null")


SUITES = {
    "routes": {"cases": route_case, "style_cases": style_case},
    "matching": {"cases": matching_case, "node_cases": node_case},
    "triggers": {"cases": trigger_case},
    "wire": {"encode": encode_case, "decode": decode_case},
}


def judge(check, case, document):
    try:
        actual, wanted, *difference = check(case, document)
    except Exception as error:
        return "fail", repr(error)
    if actual != wanted:
        return "fail", f"expected {wanted!r}, got {actual!r}"
    return ("differ", *difference) if difference else ("pass", "")


def run(folder):
    for name, lists in SUITES.items():
        file = folder / f"{name}.json"
        document = json.loads(file.read_bytes()) if file.exists() else {}
        for key, check in lists.items():
            for case in document.get(key, []):
                yield case["id"], *judge(check, case, document)


if __name__ == "__main__":
    print(json.dumps(list(run(Path(sys.argv[1])))))
