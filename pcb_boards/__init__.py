"""Annotated boards: read, download, synthesize, split and crop."""
