"""Runs tests and examples on platforms other than this one, under emulators."""
