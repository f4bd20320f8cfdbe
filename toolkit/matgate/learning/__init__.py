"""`matgate expect`: expectation rules from results."""
