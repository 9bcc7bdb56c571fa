"""The files around an inspection: photos, models and references that go in, and the outputs that come out."""
