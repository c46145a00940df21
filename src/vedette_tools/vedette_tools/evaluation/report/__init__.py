"""The figures as JSON, as a page and in a terminal."""
