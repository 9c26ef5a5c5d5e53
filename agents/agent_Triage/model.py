"""One call to a model, with the standard library alone. The `openai` package is recorded just the same."""

import json
import os
import re
from urllib.error import HTTPError
from urllib.parse import quote
from urllib.request import Request, urlopen

KEYWORDS = {
    "billing": r"charg|refund|invoice|pa(id|y)|money",
    "shipping": r"ship|deliver|arriv|track|parcel|where is",
    "technical": r"brok|flicker|reset|work|turn on|warranty",
}
COMMON_WORDS = "about also and any anything are does for from has have lamp not that the ticket too when with"


def stems(text: str) -> set[str]:
    return {re.sub(r"(ing|ed|[es]+)$", "", word) for word in re.findall(r"[a-z]{3,}", text.lower())}


def script(prompt: str, ticket: str) -> str:
    """Stands in for a model until you set one in Settings.

    It picks the category that shares most words with the ticket. A category's words are its keywords, and
    those of each sentence of the prompt that names it alone. So an edit of the prompt changes the answers.
    """
    words = stems(ticket) - stems(COMMON_WORDS)
    shared = {name: int(bool(re.search(keywords, ticket, re.I))) for name, keywords in KEYWORDS.items()}
    for sentence in re.split(r"[.\n]", prompt.lower()):
        named = [name for name in KEYWORDS if name in sentence]
        if len(named) == 1:
            shared[named[0]] += len(words & stems(sentence))
    best = max(shared, key=lambda name: shared[name])
    return best if shared[best] else "other"


def complete(messages: list[dict[str, str]]) -> str:
    address = os.environ.get("OPENAI_BASE_URL", "https://api.openai.com/v1").rstrip("/")
    model = os.environ.get("OPENAI_MODEL")
    headers = {"content-type": "application/json"}
    if model:
        headers["authorization"] = f"Bearer {os.environ.get('OPENAI_API_KEY', '')}"
    else:
        reply = script(messages[0]["content"], messages[-1]["content"])
        gateway = os.environ.get("CONCLAVE_GATEWAY")
        if not gateway or not address.startswith(f"{gateway}/"):
            return reply
        # Conclave's gateway sends this reply back, calls no provider, and labels the turn as scripted.
        headers["x-conclave-scripted"] = quote(reply)

    body = json.dumps({"model": model or "scripted", "messages": messages}).encode()
    try:
        with urlopen(Request(f"{address}/chat/completions", body, headers), timeout=120) as response:
            return json.load(response)["choices"][0]["message"]["content"] or ""
    except HTTPError as error:
        raise RuntimeError(f"The model refused the call: {error.read().decode(errors='replace')}") from error
