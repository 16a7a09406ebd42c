"""Curricula in the formats that schools have, to concepts, edges and links."""
