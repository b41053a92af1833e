"""Packaging. Every value comes from settings.ini."""

from configparser import ConfigParser
from pathlib import Path

from setuptools import find_namespace_packages, setup

parser = ConfigParser()
parser.read("settings.ini", encoding="utf-8")
settings = parser["DEFAULT"]
package = settings["lib_path"]

optional = ("dask", "h5ad", "parquet")
extras = {name: settings[f"{name}_requirements"].split() for name in (*optional, "dev")}
extras["dev"] += [requirement for name in optional for requirement in extras[name]]

setup(
    name=settings["lib_name"],
    version=settings["version"],
    description=settings["description"],
    keywords=settings["keywords"].split(),
    author=settings["author"],
    license=settings["license"],
    long_description=Path("README.md").read_text("utf-8"),
    long_description_content_type="text/markdown",
    packages=find_namespace_packages(include=[package, f"{package}.*"], exclude=["*.__pycache__"]),
    package_data={"": ["py.typed", "*.npz", "*.xz", "*.txt", "*.html", "*.css"]},
    install_requires=settings["requirements"].split(),
    extras_require=extras,
    entry_points={
        "console_scripts": settings["console_scripts"].split(),
        "nbdev": [f"{package}={package}._modidx:d"],
    },
)
