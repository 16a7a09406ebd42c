#!/usr/bin/env python
"""`slatewise embed` as a Ray job: ray job submit -- jobs/embed.py SOURCE --out DIR"""

import sys

from slatewise.cli import app

if __name__ == "__main__":
    app(["embed", *sys.argv[1:]])
