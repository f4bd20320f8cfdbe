"""These tools measure how far matgate's verdicts on files can be trusted. `nox -s files` runs them."""
