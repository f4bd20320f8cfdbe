"""Rules for known failures."""
