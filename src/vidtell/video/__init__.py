"""A file to timed, upright RGB frames, and to scenes. Nothing here imports torch."""
