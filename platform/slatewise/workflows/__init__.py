"""What the product does, written once for Python and for batch jobs."""
