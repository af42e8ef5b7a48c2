"""The writer process: it records results and claims tasks, one transaction at a time."""
