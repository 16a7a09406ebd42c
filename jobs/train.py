#!/usr/bin/env python
"""`slatewise train` as a Ray job: ray job submit -- jobs/train.py [MODEL] [--data DIR]"""

import sys

from slatewise.cli import app

if __name__ == "__main__":
    app(["train", *sys.argv[1:]])
