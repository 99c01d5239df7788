"""The presets and their trained layers."""
