"""What each task returns, how it is stored, and how it is put to a person."""
