"""Files on a local disk or in S3, and the outputs that are published there."""
