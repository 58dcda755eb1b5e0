"""Captions of many videos, delivered as they finish, and never made twice."""
