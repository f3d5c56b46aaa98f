"""Print pip's constraints for the lowest versions that pyproject.toml allows."""

import re
import tomllib
from pathlib import Path

if __name__ == "__main__":
    project = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text())["project"]
    extras = project["optional-dependencies"]
    for requirement in (*project["dependencies"], *extras["plot"], *extras["dask"]):
        name, lowest = re.match(r"([\w.-]+)>=([\d.]+)", requirement).groups()
        print(f"{name}=={lowest}")
