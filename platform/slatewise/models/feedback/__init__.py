"""Marking open questions, and wording the feedback for every answer."""
