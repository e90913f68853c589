"""The rule language: `reader` turns its text into a rule base, and `writer` back again."""
