"""The HTTP service on Ray Serve: a gateway, and a deployment for each model. `serve_apps.app:build` makes it."""
