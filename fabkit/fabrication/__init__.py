"""From maps and dimensions to printable solids."""
