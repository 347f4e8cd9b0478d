"""How each database spells names, values and cells, so that it reads exactly what we mean."""
