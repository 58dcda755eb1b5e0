"""Clips' features, a timed sequence of vectors for each channel, and the store that keeps them."""

from vidtell.features.extracting import extract
from vidtell.features.importing import import_features
from vidtell.features.store import FeatureStore, Summary

__all__ = ["FeatureStore", "Summary", "extract", "import_features"]
