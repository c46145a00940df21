"""From the methods' answers to figures."""
