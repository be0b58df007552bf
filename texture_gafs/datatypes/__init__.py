"""The plain types that readers give and models keep: images, volumes, legends and the cells of tables."""
