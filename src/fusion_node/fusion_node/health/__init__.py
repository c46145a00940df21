"""Which sensors are damaged, and how far each is trusted."""
