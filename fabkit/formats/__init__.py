"""One small reader or writer for each kind of file."""
