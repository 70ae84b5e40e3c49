"""MCP servers as commands."""
