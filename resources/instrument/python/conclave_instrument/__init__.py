"""Starts the instrumentor of each framework that a program imports, and sends the spans to Conclave."""
