"""Lists the packages, because automatic discovery cannot span two roots. The rest is in pyproject.toml."""

from setuptools import find_namespace_packages, setup

setup(packages=[*find_namespace_packages("desktop", exclude=["*.__pycache__"]), "sayso_resources"])
