"""A command's signals and worker processes."""
