"""Reading the files that people write, and writing output safely."""
