"""What a student knows: tracing it over time, and diagnosing it from one assessment."""
