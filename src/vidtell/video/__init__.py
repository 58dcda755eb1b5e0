"""A file to timed, upright RGB frames."""
