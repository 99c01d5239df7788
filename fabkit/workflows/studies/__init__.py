"""The studies of Luo et al., eLight 2, 4 (2022). Each is a function of a `StudySetting`."""
