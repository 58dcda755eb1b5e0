"""A trained model: features in, captions out, and the folder that holds it."""
