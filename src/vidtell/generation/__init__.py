"""Decoding strategies that work with any decoder: beam search and sampling."""
