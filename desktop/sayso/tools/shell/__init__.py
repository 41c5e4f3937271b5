"""run_command: rehearsed in a sandbox where there is one, and otherwise asked for first."""
