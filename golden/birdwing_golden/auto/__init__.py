"""The `auto` recipe, which chooses a committee's settings on a validation split."""
