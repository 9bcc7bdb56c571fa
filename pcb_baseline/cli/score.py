def score() -> None:
    raise NotImplementedError
