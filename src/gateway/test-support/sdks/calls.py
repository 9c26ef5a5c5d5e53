"""Uses the providers' own packages, set up by the environment alone, and prints what came back."""

import json
import sys

SCHEMA = {"type": "object", "properties": {"id": {"type": "integer"}}}
ASK = [{"role": "user", "content": "Look it up"}]


def chat(client):
    tools = [{"type": "function", "function": {"name": "look", "parameters": SCHEMA}}]
    first = client.chat.completions.create(model="m", messages=ASK, tools=tools).choices[0].message
    call = first.tool_calls[0]
    messages = [*ASK, first, {"role": "tool", "tool_call_id": call.id, "content": "there"}]
    chunks = client.chat.completions.create(model="m", messages=messages, tools=tools, stream=True)
    return [call.function.arguments, "".join(c.choices[0].delta.content or "" for c in chunks if c.choices)]


def openai_chat():
    import openai

    return chat(openai.OpenAI())


def azure():
    import openai

    return chat(openai.AzureOpenAI(api_version="2024-10-21"))


def openai_responses():
    import openai

    client = openai.OpenAI()
    tools = [{"type": "function", "name": "look", "parameters": SCHEMA, "strict": False}]
    first = client.responses.create(model="m", input=ASK, tools=tools)
    call = first.output[-1]
    result = {"type": "function_call_output", "call_id": call.call_id, "output": "there"}
    with client.responses.stream(model="m", input=[*ASK, *first.output, result], tools=tools) as stream:
        return [call.arguments, stream.get_final_response().output_text]


def anthropic_messages():
    import anthropic

    client = anthropic.Anthropic()
    settings = {"model": "m", "max_tokens": 99, "tools": [{"name": "look", "input_schema": SCHEMA}]}
    with client.messages.stream(messages=ASK, **settings) as stream:
        first = stream.get_final_message()
    call = first.content[-1]
    result = {"type": "tool_result", "tool_use_id": call.id, "content": "there"}
    messages = [*ASK, {"role": "assistant", "content": first.content}, {"role": "user", "content": [result]}]
    second = client.messages.create(messages=messages, **settings)
    return [
        json.dumps(call.input),
        second.content[0].text,
        first.content[0].signature,
        second.usage.input_tokens,
    ]


def gemini():
    from google import genai

    seen = []

    def look(id: int) -> str:
        """Looks something up."""
        seen.append(id)
        return "there"

    client = genai.Client()
    conversation = client.chats.create(model="m", config={"tools": [look]})
    first = conversation.send_message("Look it up")
    return [
        json.dumps(seen),
        first.text,
        "".join(c.text or "" for c in conversation.send_message_stream("More")),
    ]


def errors():
    """The first request is refused twice and then answered, and the second is refused for good."""
    import anthropic

    client = anthropic.Anthropic()
    results = []
    for content in ["Busy", "Wrong"]:
        try:
            reply = client.messages.create(
                model="m", max_tokens=9, messages=[{"role": "user", "content": content}]
            )
            results.append(reply.content[0].text)
        except anthropic.APIStatusError as error:
            results.append([type(error).__name__, error.status_code, error.body])
    return results


def realtime():
    import openai

    with openai.OpenAI().realtime.connect(model="m") as connection:
        connection.send({"type": "response.create"})
        return connection.recv_bytes().decode()


def agents_sdk():
    import agents

    answer = agents.Runner.run_sync(agents.Agent(name="Helper", model="m"), "Hello").final_output
    agents.tracing.get_trace_provider().force_flush()
    return answer


print(json.dumps(globals()[sys.argv[1]]()))
