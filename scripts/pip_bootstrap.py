"""Stands in for the pip bootstrap script that ansible-test would download, using the pip that comes with Python."""

import subprocess
import sys

if __name__ == "__main__":
    # --no-setuptools and --no-wheel are options of the bootstrap script, unknown to pip.
    arguments = [argument for argument in sys.argv[1:] if not argument.startswith("--no-")]
    subprocess.run([sys.executable, "-m", "ensurepip"], check=True)
    subprocess.run([sys.executable, "-m", "pip", "install", *arguments], check=True)
