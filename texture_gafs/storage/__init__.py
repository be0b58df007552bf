"""The model's file: today's format, and the migrations from earlier ones."""
