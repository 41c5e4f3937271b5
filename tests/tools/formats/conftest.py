from tests.tools.files.conftest import desk

__all__ = ["desk"]
