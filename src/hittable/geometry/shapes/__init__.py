"""The built-in shapes, written as a user would write them."""
