"""One file for each command's function: it opens the inputs, calls the packages below, and writes the outputs."""
