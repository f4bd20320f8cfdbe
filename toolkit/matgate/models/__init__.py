"""This package holds everything about a user's own file: opening it, its reference, and its pieces.

Start at `preparing.py`. It opens a file, and sends a job (`job.py`) to a helper process. There the owner of
the file's dialect (`owners/`) runs it, and `reference/` chooses calls and measures their tolerances.
`carried.py` stores those calls in a bundle, so that a worker has only to compare.
"""
