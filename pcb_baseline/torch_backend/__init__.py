"""What both trained networks need from torch: a device, the other processes of a launcher, and an ONNX copy."""
