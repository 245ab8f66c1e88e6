"""Several module runs at once in this process.

Only reading the arguments and printing the result use globals, so those are kept apart.
"""

import importlib
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from unittest import mock

from ansible.module_utils import basic
from ansible.module_utils.testing import patch_module_args
from ansible_collections.converge.eks.plugins.module_utils import _module

from sandbox import Fault
from tests.support.modules import REGION


@contextmanager
def concurrent_modules():
    """Yields `run(module, options)`, which any thread may call, and which returns the result."""
    opening, own, really_open = threading.Lock(), threading.local(), _module._open

    def open_alone(*arguments):
        with opening, patch_module_args({"region": REGION, **own.options}):
            return really_open(*arguments)

    def keep(_module, result, journal):
        own.result = {**result, "changed": journal.changed, "steps": journal.steps, "warnings": journal.warnings}

    def run(module, options):
        own.options = options
        importlib.import_module(f"ansible_collections.converge.eks.plugins.modules.{module}").main()
        return own.result

    with mock.patch.multiple(_module, _open=open_alone, _finish=keep), mock.patch.object(basic.AnsibleModule, "log"):
        yield run


def run_twice(box, module, options, *, head_start):
    """The results of two runs. The second starts when the first has made `head_start` calls, or has ended."""
    second_may_start = threading.Event()
    box.faults.add(Fault(skip=head_start, action=lambda _call: second_may_start.set()))
    with concurrent_modules() as run, ThreadPoolExecutor(2) as pool:
        first = pool.submit(run, module, options)
        first.add_done_callback(lambda _future: second_may_start.set())
        second_may_start.wait()
        second = pool.submit(run, module, options)
        return [first.result(), second.result()]
