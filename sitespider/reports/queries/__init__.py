"""Queries that several reports share."""
