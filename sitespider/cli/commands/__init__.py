"""One module for each command, named for the command. Each defines `command`."""
