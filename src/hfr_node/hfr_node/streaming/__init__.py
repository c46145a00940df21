"""Following faces through a rig's cameras."""
