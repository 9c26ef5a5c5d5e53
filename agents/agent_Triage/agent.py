"""Sorts a support ticket into a category. Try: conclave ask Triage "Where is my lamp?" """

import asyncio

from model import complete
from summoner.client import SummonerClient

CATEGORIES = ("billing", "shipping", "technical", "other")

PROMPT = """You sort the support tickets of Lumen, a shop that sells lamps.

- billing is for charges, refunds and invoices.
- shipping is for deliveries and tracking.
- technical is for a lamp that does not work.
- other is for all the rest.

Reply with the category alone, in one word."""

client = SummonerClient(name="Triage")


@client.answer()
async def triage(ticket):
    messages = [{"role": "system", "content": PROMPT}, {"role": "user", "content": str(ticket)}]
    reply = (await asyncio.to_thread(complete, messages)).lower()
    return {"category": next((each for each in CATEGORIES if each in reply), "other")}


if __name__ == "__main__":
    client.run()
