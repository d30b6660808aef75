"""A task on which depth must matter."""
