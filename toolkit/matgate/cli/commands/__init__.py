"""One module per command, each with a `command`.

`--help` loads them all, so they import the rest of matgate inside their functions.
"""
