"""The one way to run cases."""
