"""Recipes, objectives, the training loop, its checkpoints, and comparisons of systems."""
