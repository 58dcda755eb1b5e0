"""Pretrained networks that turn frames or text into vectors."""
