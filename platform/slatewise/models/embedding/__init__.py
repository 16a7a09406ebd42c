"""Pages and text as vectors in one space, shaped by the concept graph and by what a student knows."""
