"""The studio: a local page that edits one rule file while its plant responds.

The page holds the text, and sends it with each question. Every number is worked out here.
"""
