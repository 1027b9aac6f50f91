"""Runs `apx-ls` again and again without paying for its start: a line in, a killed run out.

Each line is `[arguments, input file, output file, seconds until SIGKILL]`.
"""

import json
import os
import signal
import sys
import time
from importlib import import_module

from apx_ls.cli.main import main

for name in ("cli.recording", "commands.log", "commands.capture"):
    import_module(f"apx_ls.{name}")
for name in ("filelock", "apx_ls.steps.claims", "apx_ls.capture.capturer"):
    import_module(name)

for line in sys.stdin:
    arguments, given, printed, seconds = json.loads(line)
    child = os.fork()
    if child == 0:
        with open(given) as sys.stdin, open(printed, "w") as sys.stdout:
            sys.argv[1:] = arguments
            try:
                main()
            finally:
                os._exit(0)
    time.sleep(seconds)
    os.kill(child, signal.SIGKILL)
    print(json.dumps(os.WIFSIGNALED(os.waitpid(child, 0)[1])), flush=True)
