"""The endpoints. Each takes a `Caller`, which is its only way to a tenant's data."""
