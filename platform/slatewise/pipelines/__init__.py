"""Ray: how it is started, and the Ray Data pipeline that spreads a job over a cluster."""
