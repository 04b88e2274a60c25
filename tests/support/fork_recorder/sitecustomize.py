"""On PYTHONPATH, this appends a JSON line to the file FORK_LOG before each `os.fork`.

Python loads only one sitecustomize, so this one also installs the network guard.
"""

import json
import os
import runpy
import sys
from pathlib import Path


def record_fork():
    # The kernel lists native threads too, unlike the threading module. Only Linux has the list.
    threads = [path.read_text().strip() for path in Path("/proc/self/task").glob("*/comm")]
    command = " ".join([Path(sys.argv[0]).name, *sys.argv[1:]])
    with Path(os.environ["FORK_LOG"]).open("a") as log:
        print(json.dumps({"command": command, "threads": threads}), file=log)


os.register_at_fork(before=record_fork)
runpy.run_path(str(Path(__file__).parents[1] / "network_guard/sitecustomize.py"))
