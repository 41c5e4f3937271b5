"""What Sayso remembers between conversations. Only the user decides what is kept."""
