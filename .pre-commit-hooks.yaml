- id: ipyopair-check
  name: ipyopair check
  description: Find stale values, hidden state, leakage, secrets and other mistakes in notebooks.
  entry: ipyopair check
  language: python
  files: \.ipynb$
