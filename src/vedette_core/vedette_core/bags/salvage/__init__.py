"""Finds the messages of files that were cut short, which rosbags and mcap refuse."""
