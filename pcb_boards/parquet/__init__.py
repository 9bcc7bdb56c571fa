"""A built folder: its writer, its reader and its card."""
