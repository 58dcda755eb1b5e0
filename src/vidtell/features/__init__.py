"""Frames to one timed sequence of vectors for each channel, and the store that keeps them."""
