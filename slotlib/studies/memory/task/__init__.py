"""The environments that an agent acts in."""
