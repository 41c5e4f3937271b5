"""A model on this computer, served by a llama-server that Sayso starts and stops."""
