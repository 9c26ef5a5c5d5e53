"""Starts each framework's instrumentor. `src/launch/instrument/table.ts` says what is installed for it."""

from __future__ import annotations

import json
import os
from importlib import import_module
from typing import Any

from .export import processor, provider

_OPENINFERENCE = {
    "agents": ("openai_agents", "OpenAIAgentsInstrumentor"),
    "anthropic": ("anthropic", "AnthropicInstrumentor"),
    "crewai": ("crewai", "CrewAIInstrumentor"),
    "google.adk": ("google_adk", "GoogleADKInstrumentor"),
    "langchain_core": ("langchain", "LangChainInstrumentor"),
    "openai": ("openai", "OpenAIInstrumentor"),
}


def instrument(module: Any) -> None:
    name = module.__name__
    if name == "pydantic_ai":
        settings = import_module("pydantic_ai.models.instrumented").InstrumentationSettings
        module.Agent.instrument_all(settings(tracer_provider=provider))
        return
    if name == "agents":
        _share_tracing()
    _start_openinference(*_OPENINFERENCE[name])
    if name == "langchain_core":
        _name_nodes_at_start()


def _start_openinference(package: str, class_name: str) -> None:
    instrumentor = getattr(import_module(f"openinference.instrumentation.{package}"), class_name)()
    start = instrumentor.instrument
    start(tracer_provider=provider, raise_exception_on_conflict=True)

    def start_for_program(**options: Any) -> None:
        """An instrumentor starts only once, so a program that starts it too takes it over."""
        instrumentor.uninstrument()
        start(**options)
        own = options.get("tracer_provider") or import_module("opentelemetry.trace").get_tracer_provider()
        if hasattr(own, "add_span_processor"):
            own.add_span_processor(processor)

    instrumentor.instrument = start_for_program


def _share_tracing() -> None:
    """Keeps the instrumentor among the SDK's trace processors, whatever the program does to that list.

    The program's own processors may upload, so they hear nothing while it has tracing switched off.
    """
    tracing = import_module("agents.tracing").get_trace_provider()
    set_all = tracing.set_processors
    ours: list[Any] = []
    theirs: list[Any] = []
    is_off = os.environ.get("OPENAI_AGENTS_DISABLE_TRACING", "").lower() in ("true", "1")

    def set_processors(processors: list[Any]) -> None:
        given = [each for each in processors if type(each).__module__.startswith("openinference.")]
        ours[:] = given[-1:] or ours
        theirs[:] = [each for each in processors if each not in given]
        set_all(ours if is_off else [*ours, *theirs])

    def set_disabled(disabled: bool) -> None:
        nonlocal is_off
        is_off = disabled
        set_processors(theirs)

    # The SDK's uploader goes first, or the instrumentor would put it back if the program took it over.
    set_all([])
    tracing.set_disabled(False)
    tracing.set_disabled = set_disabled
    tracing.set_processors = set_processors
    tracing.register_processor = lambda processor: set_processors([*theirs, processor])


def _name_nodes_at_start() -> None:
    """The instrumentor says what a span is when that ends, which is too late to show a node running."""
    tracer = import_module("openinference.instrumentation.langchain._tracer").OpenInferenceTracer
    start = tracer._start_trace

    def start_named(self: Any, run: Any) -> None:
        start(self, run)
        if span := self.get_span(run.id):
            node = run.extra.get("metadata", {}).get("langgraph_node")
            known = {
                "metadata": json.dumps({"langgraph_node": node}),
                "openinference.span.kind": run.run_type,
            }
            getattr(span, "__wrapped__", span).set_attributes(known)

    tracer._start_trace = start_named
