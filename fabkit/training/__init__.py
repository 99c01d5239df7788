"""Object sources, losses and the training loop (torch)."""
