"""The messages between the frontier and the writer process."""
