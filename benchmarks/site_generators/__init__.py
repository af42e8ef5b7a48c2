"""A documentation site with planted faults, built by real generators and given to link checkers."""
