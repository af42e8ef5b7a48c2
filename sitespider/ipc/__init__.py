"""The messages between the frontier and the writer, and the work on a result that either may do."""
