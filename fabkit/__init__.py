"""Train diffractive phase plates, print them, and analyse the scans."""

__version__ = "0.1.0"
