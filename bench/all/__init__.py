"""The rows of table.py, and how they are timed."""
