"""The same stages, driven by a recording."""
