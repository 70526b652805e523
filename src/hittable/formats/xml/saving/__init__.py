"""Writing a scene in our XML language, with its arrays and images beside it."""
