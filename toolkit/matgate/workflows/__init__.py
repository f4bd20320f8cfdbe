"""What the jobs of the GitHub workflows do, so that the workflow files stay thin."""
