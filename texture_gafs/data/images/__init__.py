"""Images: their file formats, and whole images or patches as examples."""
