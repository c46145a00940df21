"""The pretrained files and their ONNX graphs."""
