"""Fair comparisons of controllers, and their statistics."""
