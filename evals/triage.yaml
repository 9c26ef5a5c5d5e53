# The demo's evaluation. Its tickets are made up, and their categories are model-labelled.
version: 1
agent: Triage
cases: triage.csv
scorers:
  - { type: equals, field: category }
threshold: 0.9
