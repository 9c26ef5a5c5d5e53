version: 1
description: The demo's tickets. They are made up, and their categories are model-labelled.
agent: Triage
cases: triage.csv
scorers:
  - { type: equals, field: category }
threshold: 0.9
