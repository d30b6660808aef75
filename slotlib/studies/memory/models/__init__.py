"""What needs only torch."""
