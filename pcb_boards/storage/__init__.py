"""Folders and zips, downloads, caches, and outputs that appear whole."""
