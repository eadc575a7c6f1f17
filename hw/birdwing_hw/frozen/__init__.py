"""Frozen cores: a model as logic with constant weights, at one sample a clock."""
