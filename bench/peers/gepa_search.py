"""Runs the gepa package on the benchmark's tasks. A line of input starts a search, or has its scores."""

import json
import random
import sys
from typing import Any

import gepa

# Its merge raises when every common ancestor scored 0. A power of two keeps sums exact, so ties stay ties.
LEAST_SCORE = 2**-20


def send(message: dict[str, Any]) -> None:
    print(json.dumps(message), flush=True)


def genes_of(candidate: dict[str, str]) -> list[int]:
    return [int(candidate[str(gene)]) for gene in range(len(candidate))]


class PoolAdapter:
    """Takes its scores from the benchmark, and its proposals from the task's options in place of a model."""

    def __init__(self, options: list[int], seed: int) -> None:
        self.options = options
        self.random = random.Random(seed)
        self.proposed: list[dict[str, str]] = []

    def evaluate(self, batch: list[int], candidate: dict[str, str], capture_traces: bool = False) -> Any:
        send({"genes": genes_of(candidate), "cases": batch})
        scores = [max(score, LEAST_SCORE) for score in json.loads(sys.stdin.readline())]
        return gepa.EvaluationBatch(
            outputs=scores, scores=scores, trajectories=scores if capture_traces else None
        )

    def make_reflective_dataset(self, candidate: Any, batch: Any, components: list[str]) -> dict[str, Any]:
        return {name: [{"score": score} for score in batch.scores] for name in components}

    def propose_new_texts(
        self, candidate: dict[str, str], dataset: Any, components: list[str]
    ) -> dict[str, str]:
        """Always proposes a change, and one that it has not proposed before while there is one."""
        (name,) = components
        others = [str(option) for option in range(self.options[int(name)]) if str(option) != candidate[name]]
        new = [option for option in others if {**candidate, name: option} not in self.proposed]
        change = {name: self.random.choice(new or others)}
        self.proposed.append({**candidate, **change})
        return change


class Silent:
    def log(self, message: str) -> None:
        pass


for line in iter(sys.stdin.readline, ""):
    task = json.loads(line)
    result = gepa.optimize(
        seed_candidate={str(gene): str(option) for gene, option in enumerate(task["start"])},
        trainset=task["train"],
        valset=task["validation"],
        adapter=PoolAdapter(task["options"], task["seed"]),
        use_merge=True,
        cache_evaluation=task["cache"],
        max_metric_calls=task["budget"],
        seed=task["seed"],
        logger=Silent(),
    )
    send({"genes": genes_of(result.best_candidate)})
