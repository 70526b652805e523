"""What gives a field a different value at each hit."""
