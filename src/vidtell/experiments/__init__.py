"""Evaluating a model, and comparing systems over seeds."""
