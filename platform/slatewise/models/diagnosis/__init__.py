"""Marking answers about a picture."""
