"""The stage of a frozen core."""
