from agents import Agent, function_tool

INVOICES = {"INV-204": "48.00 EUR, paid twice on 3 March"}


@function_tool
def look_up_invoice(number: str) -> str:
    """Gives the amount and the payments of an invoice."""
    return INVOICES.get(number, "There is no such invoice.")


billing = Agent(
    name="Billing",
    handoff_description="Handles invoices and refunds.",
    instructions="You settle billing questions. Look the invoice up before you answer.",
    model="gpt-4.1-mini",
    tools=[look_up_invoice],
)

triage = Agent(
    name="Triage",
    instructions="You greet customers and pass each question to the right colleague.",
    model="gpt-4.1-mini",
    handoffs=[billing],
)
