"""Run the collection's playbooks in a folder of their own, showing each command and its output."""

import re
import shlex
import subprocess
import sys
from collections.abc import Mapping
from pathlib import Path

from demo.errors import DemoError

CHECKOUT = Path(__file__).resolve().parents[1]
CONFIGURATION = """\
[defaults]
collections_path = ./collections
collections_scan_sys_path = false
inventory = ./inventory.ini
display_skipped_hosts = false
localhost_warning = false
"""
COLOUR = re.compile(r"\x1b\[[0-9;]*m")
RECAP = re.compile(r"^\S+\s+: ok=\d+\s+changed=(\d+)\s+unreachable=", re.MULTILINE)


def link_checkout(folder: Path) -> None:
    """Make the checkout the collection that playbooks run in `folder` find."""
    link = folder / "collections/ansible_collections/converge/eks"
    link.parent.mkdir(parents=True)
    link.symlink_to(CHECKOUT)


def install(source: Path | str, galaxy: Path, folder: Path, environment: Mapping[str, str]) -> None:
    """Install a tarball or a git URL as the collection that playbooks run in `folder` find."""
    done = subprocess.run(
        [galaxy, "collection", "install", "--offline", "-p", "collections", source],
        cwd=folder,
        env=environment,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        check=False,
    )
    if done.returncode:
        raise DemoError(f"ansible-galaxy could not install {source}:\n{done.stdout}{done.stderr}")


class Playbooks:
    def __init__(self, program: Path, folder: Path, environment: Mapping[str, str]) -> None:
        self.folder = folder
        self._program = program
        (folder / "ansible.cfg").write_text(CONFIGURATION)
        (folder / "inventory.ini").touch()
        self._environment = {
            **environment,
            "ANSIBLE_CONFIG": str(folder / "ansible.cfg"),
            # Ansible expands its own default, ~/.ansible/tmp, to the account's home and not to HOME.
            "ANSIBLE_REMOTE_TMP": str(folder / "tmp"),
            "ANSIBLE_FORCE_COLOR": str(sys.stdout.isatty() and "NO_COLOR" not in environment),
            "PYTHONUNBUFFERED": "1",
            "PYTHONWARNINGS": "ignore:DSA is deprecated",  # from ansible-core's SSH agent, which no run here uses
        }

    def run(self, playbook: str, *arguments: str, fails_with: str = "") -> int:
        """The number of tasks that reported a change. With `fails_with`, the run must fail and say that."""
        words = [f"converge.eks.{playbook}", *arguments]
        print(f"$ ansible-playbook {shlex.join(words)}", flush=True)
        output = ""
        with subprocess.Popen(
            [self._program, *words],
            cwd=self.folder,
            env=self._environment,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
        ) as process:
            for line in (raw.decode(errors="replace") for raw in process.stdout or ()):
                print(line, end="", flush=True)
                output += line
        counts = RECAP.findall(COLOUR.sub("", output))
        if fails_with and not (process.returncode and fails_with in output):
            raise DemoError(f'converge.eks.{playbook} should have failed with "{fails_with}". Its output is above.')
        if not fails_with and (process.returncode or not counts):
            raise DemoError(
                f"converge.eks.{playbook} did not finish (exit code {process.returncode}). Its output is above."
            )
        return sum(map(int, counts))
