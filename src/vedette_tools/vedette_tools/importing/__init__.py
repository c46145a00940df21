"""Tables, sounds and videos to bags and labels, driven by a description file."""
