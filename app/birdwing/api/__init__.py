"""The Python API. Each module is named after its command."""
