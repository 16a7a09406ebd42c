#!/usr/bin/env python
"""`slatewise run` as a Ray job: ray job submit -- jobs/diagnose.py DROP --out DIR"""

import sys

from slatewise.cli import app

if __name__ == "__main__":
    app(["run", *sys.argv[1:]])
