from crewai import Agent, Crew, Task
from crewai.tools import tool


@tool("weekly_sales")
def weekly_sales(product: str) -> str:
    """Gives last week's sales of a product."""
    return f"{product}: 312 sold, up from 260"


analyst = Agent(
    role="Analyst",
    goal="Find out how a product is selling",
    backstory="You keep the books of a small bakery.",
    llm="gpt-4.1-mini",
    tools=[weekly_sales],
)
writer = Agent(
    role="Writer",
    goal="Tell the staff the news in one sentence",
    backstory="You write the bakery's notice board.",
    llm="gpt-4.1-mini",
)

figures = Task(description="Look up the sales of {product}.", expected_output="The figures", agent=analyst)
notice = Task(description="Write a notice from the figures.", expected_output="One sentence", agent=writer)
crew = Crew(agents=[analyst, writer], tasks=[figures, notice])

if __name__ == "__main__":
    print(crew.kickoff(inputs={"product": "sourdough"}))
