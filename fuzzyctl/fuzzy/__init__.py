"""Fuzzy rule bases and their exact inference."""
