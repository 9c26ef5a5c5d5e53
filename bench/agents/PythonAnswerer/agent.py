"""Gives each payload back: as an answer when asked, and as a message when sent one. Answerer is its twin."""

from summoner.client import SummonerClient
from summoner.protocol import Action, Stay

client = SummonerClient(name="PythonAnswerer")
flow = client.flow().activate()
flow.add_arrow_style(stem="-", brackets=("[", "]"), separator=",", tip=">")
Trigger = flow.triggers(json_dict={"ok": None})


@client.answer()
async def answer(payload):
    return payload


@client.receive("--> heard")
async def hear(message):
    return Stay(Trigger.ok, data=message["content"])


@client.send("--> heard", on_actions={Action.STAY}, use_data=True)
async def echo(payload):
    return payload


client.run(config_dict={})
