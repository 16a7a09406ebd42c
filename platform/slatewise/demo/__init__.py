"""A small synthetic district, made entirely by code."""
