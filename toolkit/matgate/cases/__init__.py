"""What to test: element types, cases, suite and runner files, selection."""
