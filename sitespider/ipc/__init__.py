"""Child processes, their pipes, and the messages between the frontier and the writer."""
