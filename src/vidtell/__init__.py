"""Describe videos in a sentence, with Task-Driven Dynamic Fusion."""

__version__ = "0.1.0"
