"""What both trained networks need from torch: a device, and an ONNX copy."""
