"""Wave propagation through thin screens and printed plates (torch)."""
