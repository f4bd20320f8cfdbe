"""This package holds everything about a user's own file: opening it, its reference, and its pieces.

Start at `preparing.py`. It opens a file, has the owner of its dialect (`owners/`) run it, and lets
`reference/` choose calls and measure their tolerances. `carried.py` stores those calls in a bundle.
"""
