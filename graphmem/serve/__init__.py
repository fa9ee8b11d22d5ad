"""The faces for agents elsewhere: one table of operations, offered over MCP and HTTP."""
