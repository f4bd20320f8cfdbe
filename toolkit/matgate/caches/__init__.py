"""The cache folder, and the folders in it that appear whole or not at all."""
