"""Score maps and their labels, read from files and paired into views."""
