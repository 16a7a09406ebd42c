"""Pages and text as vectors in one space."""
