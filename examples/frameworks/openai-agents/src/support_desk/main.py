import sys

from agents import Runner

from .desk import triage


def main() -> None:
    question = " ".join(sys.argv[1:]) or "Why was I charged twice for INV-204?"
    print(Runner.run_sync(triage, question).final_output)


if __name__ == "__main__":
    main()
