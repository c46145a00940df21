"""CSV recordings to bags and labels, driven by a description file."""
