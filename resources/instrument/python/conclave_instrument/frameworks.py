"""Starts each framework's instrumentor. `src/launch/instrument/table.ts` says what is installed for it."""

from __future__ import annotations

import json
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
        # The instrumentor would put the uploader back if the program took it over.
        module.set_trace_processors([])
    _start_openinference(*_OPENINFERENCE[name])
    if name == "agents":
        _keep_tracing_on()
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


def _keep_tracing_on() -> None:
    """Programs switch tracing off to stop its uploads, but the instrumentor has replaced the uploader."""
    tracing = import_module("agents.tracing").get_trace_provider()
    tracing.set_disabled(False)
    tracing.set_disabled = lambda disabled: None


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
