"""The link check behind `sitespider check`: finds problems, and locates each by page and line."""
