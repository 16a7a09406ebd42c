"""Install the wheel, then the git URL, each in a new environment outside the checkout, and run the demo."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

CHECKOUT = Path(__file__).parents[2]


def check(requirement):
    with tempfile.TemporaryDirectory() as folder:
        options = {"cwd": folder, "check": True, "env": os.environ | {"SLATEWISE_HOME": f"{folder}/home"}}
        subprocess.run([sys.executable, "-m", "venv", "venv"], **options)
        subprocess.run(["venv/bin/pip", "install", "--quiet", requirement], **options)
        subprocess.run(["venv/bin/slatewise", "demo"], **options)
        assert "Mastery by class and concept" in Path(folder, "slatewise-demo/out/report/index.html").read_text()
    print(f"Installed {requirement} and ran the demo.")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as dist:
        subprocess.run([sys.executable, "-m", "build", "--outdir", dist, CHECKOUT], check=True)
        check(next(Path(dist).glob("*.whl")))
    check(f"git+{CHECKOUT.as_uri()}")
