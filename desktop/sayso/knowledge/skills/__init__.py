"""Skills in the Agent Skills format, and a workspace's AGENTS.md."""

from sayso.knowledge.skills.library import Skills

__all__ = ["Skills"]
