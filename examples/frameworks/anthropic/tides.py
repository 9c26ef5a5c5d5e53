# /// script
# requires-python = ">=3.10"
# dependencies = ["anthropic==2.25.0"]
# ///
import anthropic

SYSTEM = "You advise sailors. Read the tide table before you name a time."
HIGH_WATER = {"Falmouth": "06:12 and 18:37"}
TOOLS = [
    {
        "name": "high_water",
        "description": "Gives today's times of high water in a harbour.",
        "input_schema": {
            "type": "object",
            "properties": {"harbour": {"type": "string"}},
            "required": ["harbour"],
        },
    }
]

client = anthropic.Anthropic()


def high_water(harbour: str) -> str:
    return HIGH_WATER.get(harbour, "That harbour is not in the table.")


def advise(question: str) -> str:
    messages = [{"role": "user", "content": question}]
    while True:
        reply = client.messages.create(
            model="claude-haiku-4-5", max_tokens=500, system=SYSTEM, tools=TOOLS, messages=messages
        )
        if reply.stop_reason != "tool_use":
            return "".join(block.text for block in reply.content if block.type == "text")
        results = [
            {"type": "tool_result", "tool_use_id": block.id, "content": high_water(**block.input)}
            for block in reply.content
            if block.type == "tool_use"
        ]
        messages += [{"role": "assistant", "content": reply.content}, {"role": "user", "content": results}]


if __name__ == "__main__":
    print(advise("When can I leave Falmouth?"))
