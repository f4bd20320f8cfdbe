"""The oracle's mutation score."""
