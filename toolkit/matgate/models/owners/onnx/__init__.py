"""ONNX's evaluator and ONNX Runtime run a model, and each checks the other."""
