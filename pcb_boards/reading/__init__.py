"""From the files of a folder or zip to a Source: pair, place, group into photos, and keep the account."""
