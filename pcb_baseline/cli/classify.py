def benchmark() -> None:
    raise NotImplementedError
def train() -> None:
    raise NotImplementedError
def evaluate() -> None:
    raise NotImplementedError
def predict() -> None:
    raise NotImplementedError
def export() -> None:
    raise NotImplementedError
