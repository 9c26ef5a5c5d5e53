"""The twin of Echo. This one file runs on Conclave and on Summoner's own client: agent.py [PORT]"""

import sys
from typing import Any

from summoner.client import SummonerClient
from summoner.protocol import Action, Direction, Stay

agent = SummonerClient(name="echo")
flow = agent.flow().activate()
flow.add_arrow_style(stem="-", brackets=("[", "]"), separator=",", tip=">")
Trigger = flow.triggers(json_dict={"ok": None})


@agent.hook(Direction.RECEIVE)
async def unwrap(message: Any) -> Any:
    return message["content"] if isinstance(message, dict) else None


@agent.hook(Direction.SEND)
async def sign(payload: Any) -> Any:
    return {**payload, "from": "echo"}


@agent.upload_states()
async def upload(_: Any) -> Any:
    return ["ready"]


@agent.download_states()
async def download(_: Any) -> None:
    return None


@agent.receive(route="ready")
async def receive(payload: Any) -> Any:
    return Stay(Trigger.ok, data=payload)


@agent.send(route="ready", on_actions={Action.STAY}, use_data=True)
async def send(payload: Any) -> Any:
    return payload


# The app puts an agent on its own relay, whichever it names.
port = int(sys.argv[1]) if sys.argv[1:] else None
agent.run(host="127.0.0.1", port=port, config_dict={"logger": {"log_level": "ERROR"}})
