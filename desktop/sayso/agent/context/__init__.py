"""The one place where a conversation becomes a request that fits the model's window."""
