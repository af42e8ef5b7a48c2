"""The dashboard: a Flask application that starts, watches and browses crawls."""
