"""Every benchmark against a peer, one after another. The first call installs the peers in benchmarks/.peers."""

import os
import subprocess
import sys

from harness import HERE, ONE_CORE

if __name__ == "__main__":
    for script in (
        "speed_backtest.py",
        "speed_dcc.py",
        "speed_blend.py",
        "speed_limits.py",
        "speed_allocators.py",
        "speed_loading.py",
    ):
        quick = sys.argv[1:] if script in ("speed_backtest.py", "speed_dcc.py") else []
        subprocess.run([sys.executable, HERE / script, *quick], check=True, env=os.environ | ONE_CORE)
