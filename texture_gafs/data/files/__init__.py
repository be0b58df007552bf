"""Finding, naming, pairing and limiting files, whatever they hold."""
