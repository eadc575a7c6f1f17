"""Layers, the float and integer networks that chain them, and the model file."""

from .chain import Network

__all__ = ["Network"]
