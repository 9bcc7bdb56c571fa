"""Finding a model and running its ONNX copy, with no torch."""
