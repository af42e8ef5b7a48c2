"""Pure decisions: a URL's identity, whether it is fetched, and what a response means."""
