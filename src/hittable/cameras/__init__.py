"""What turns a place in the picture into a ray."""
