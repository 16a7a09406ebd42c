"""Ray Serve deployments and their HTTP surface belong in this package. It has none yet."""
