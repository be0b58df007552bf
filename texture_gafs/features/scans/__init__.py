"""Radiomics: the processing and the three-dimensional features of the IBSI standard."""
