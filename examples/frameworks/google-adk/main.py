import asyncio

from google.adk.runners import InMemoryRunner
from google.genai import types
from station_guide.agent import root_agent


async def main() -> None:
    runner = InMemoryRunner(agent=root_agent, app_name="station_guide")
    session = await runner.session_service.create_session(app_name="station_guide", user_id="traveller")
    question = types.Content(role="user", parts=[types.Part(text="When is the next train to Ghent?")])
    async for event in runner.run_async(user_id="traveller", session_id=session.id, new_message=question):
        if event.is_final_response() and event.content:
            print("".join(part.text or "" for part in event.content.parts))


if __name__ == "__main__":
    asyncio.run(main())
