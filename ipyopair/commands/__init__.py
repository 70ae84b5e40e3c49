"""The one Command type: registry, validation, approval and background tasks."""
