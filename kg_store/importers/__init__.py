"""Turning the files that curricula come in into concepts and edges."""
