"""Dense networks from ONNX and scikit-learn, as models."""
