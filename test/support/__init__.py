"""What the numerical and end-to-end tests share."""
