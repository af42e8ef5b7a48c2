"""The comparison of two crawls."""
