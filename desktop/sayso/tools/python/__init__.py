"""run_python: scripts that calculate and call other tools."""
