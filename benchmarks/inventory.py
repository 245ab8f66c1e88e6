"""Time ansible-inventory on a large fleet: python benchmarks/inventory.py

The sandbox serves the clusters from this process, and adds a delay to each call. The whole command is timed, without a cache.
"""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
sys.path.insert(0, str(ROOT))

from sandbox import Sandbox  # noqa: E402 - needs the path above

REGIONS = ("eu-west-1", "eu-central-1", "us-east-1")  # those of the example
CLUSTERS = 300
LATENCY = 0.05
RUNS = 5
LIMIT_SECONDS = 5


def seed(box: Sandbox) -> None:
    for number in range(CLUSTERS):
        box.seed_cluster(f"shop-{number}", REGIONS[number % len(REGIONS)], tags={"env": "production" if number % 2 else "staging"})
    box.settle()


def time_listing(box: Sandbox, folder: Path) -> float:
    command = [str(Path(sys.executable).with_name("ansible-inventory")), "-i", str(ROOT / "examples/fleet.eks.yml"), "--list"]
    environment = {**box.environment(), "HOME": str(folder), "ANSIBLE_COLLECTIONS_PATH": str(folder), "PATH": os.defpath, "LC_ALL": "C.UTF-8", "no_proxy": "*"}
    started = time.perf_counter()
    done = subprocess.run(command, cwd=folder, env=environment, stdin=subprocess.DEVNULL, capture_output=True, text=True, check=False)
    seconds = time.perf_counter() - started
    if done.returncode or len(json.loads(done.stdout).get("eks", {}).get("hosts", ())) != CLUSTERS:
        sys.exit(f"ansible-inventory did not list {CLUSTERS} clusters: {done.stderr}")
    return seconds


def main() -> None:
    with Sandbox() as box, tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "ansible_collections/converge").mkdir(parents=True)
        (folder / "ansible_collections/converge/eks").symlink_to(ROOT)
        seed(box)
        box.settings.latency = LATENCY
        times = [time_listing(box, folder) for _run in range(RUNS)]
        calls = len(box.calls) // RUNS
    median = statistics.median(times)
    print(f"{CLUSTERS} clusters in {len(REGIONS)} regions, {calls} calls of {LATENCY * 1000:.0f} ms: median {median:.2f} s (limit {LIMIT_SECONDS} s)")
    print(f"{RUNS} runs from {min(times):.2f} to {max(times):.2f} s; {os.cpu_count()} cores, load average {os.getloadavg()[0]:.2f}")
    if median >= LIMIT_SECONDS:
        sys.exit("Over the limit.")


if __name__ == "__main__":
    main()
