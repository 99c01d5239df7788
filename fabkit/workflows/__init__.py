"""Whole jobs, which join computing, files and reports."""
