"""What is measured on a trained network. Each function gives a tidy table."""
