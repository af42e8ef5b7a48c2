"""The framework of reports: their declaration, listings, formats and derived tables."""
