"""Continuous learning: new members and classes for a trained committee."""
