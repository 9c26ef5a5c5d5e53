from google.adk.agents import Agent

DEPARTURES = {"Ghent": "14:05 from platform 3"}


def next_train(destination: str) -> dict:
    """Gives the time and the platform of the next train to a town."""
    return {"departure": DEPARTURES.get(destination, "No train goes there today.")}


timetable = Agent(
    name="timetable",
    model="gemini-2.5-flash",
    description="Knows when the trains leave.",
    instruction="You give departure times. Look each one up.",
    tools=[next_train],
)

root_agent = Agent(
    name="guide",
    model="gemini-2.5-flash",
    instruction="You help travellers at the station. Leave train times to the timetable agent.",
    sub_agents=[timetable],
)
