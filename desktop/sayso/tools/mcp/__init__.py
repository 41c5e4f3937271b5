"""The MCP client. The modules that import the SDK are slow to load: see `link.load_sdk`."""
