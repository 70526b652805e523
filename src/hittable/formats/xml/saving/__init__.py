"""Writing a scene in our XML language, with its arrays and pictures beside it."""
