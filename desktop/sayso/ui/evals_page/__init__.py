"""Cases, and how models and assistants do on them."""
