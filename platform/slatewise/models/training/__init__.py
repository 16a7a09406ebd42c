"""The one training loop, without Ray, and what a model must give it."""
