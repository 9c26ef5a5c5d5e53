from pydantic import BaseModel
from pydantic_ai import Agent

LIMITS = {"hotel": 140, "dinner": 45}


class Decision(BaseModel):
    approved: bool
    reason: str


agent = Agent(
    "openai:gpt-4.1-mini",
    instructions="You check expenses against the travel policy. Look the limit up first.",
    output_type=Decision,
)


@agent.tool_plain
def spending_limit(category: str) -> int:
    """Gives the most that may be spent on a category in a day, in euros."""
    return LIMITS.get(category, 0)


if __name__ == "__main__":
    print(agent.run_sync("May I claim 120 euros for a hotel?").output)
