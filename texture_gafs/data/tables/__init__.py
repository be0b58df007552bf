"""Tables: their file formats, their targets, and their rows as examples."""
