"""Start it, then send {"op": "on"} or {"op": "off"} from the Messages view.

Saving this file restarts the agent. List the packages that it needs in requirements.txt.
"""

from typing import Any, Optional

from summoner.client import SummonerClient
from summoner.protocol import Action, Event, Move, Node

agent = SummonerClient(name="MyAgent")
flow = agent.flow().activate()
flow.add_arrow_style(stem="-", brackets=("[", "]"), separator=",", tip=">")
Trigger = flow.triggers()

state = "off"


def asks(message: Any, op: str) -> bool:
    content = message.get("content") if isinstance(message, dict) else None
    return isinstance(content, dict) and content.get("op") == op


@agent.upload_states()
async def report(message: Any) -> str:
    return state


@agent.download_states()
async def commit(proposals: list[Node]) -> None:
    global state
    state = next((str(node) for node in proposals if str(node) in ("on", "off")), state)


@agent.receive(route="off --> on")
async def switch_on(message: Any) -> Optional[Event]:
    return Move(Trigger.switched) if asks(message, "on") else None


@agent.receive(route="on --> off")
async def switch_off(message: Any) -> Optional[Event]:
    return Move(Trigger.switched) if asks(message, "off") else None


@agent.send(route="/all --> /all", on_actions={Action.MOVE})
async def announce() -> dict[str, str]:
    return {"from": "MyAgent", "now": state}


if __name__ == "__main__":
    agent.run(host="127.0.0.1", port=8888)
