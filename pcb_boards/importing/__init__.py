"""From the files of a folder or zip to a Source: pair, place, group copies, and note what was left out."""
