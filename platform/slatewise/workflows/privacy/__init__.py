"""A student's rights over their data, and a district's duties: export, erasure, retention and backup."""
