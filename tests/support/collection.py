"""Makes the checkout importable as the collection, through a link outside it."""

import atexit
import shutil
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
COLLECTIONS_PATH = Path(tempfile.mkdtemp(prefix="converge-eks-"))

atexit.register(shutil.rmtree, COLLECTIONS_PATH, ignore_errors=True)
(COLLECTIONS_PATH / "ansible_collections/converge").mkdir(parents=True)
(COLLECTIONS_PATH / "ansible_collections/converge/eks").symlink_to(ROOT)
sys.path.insert(0, str(COLLECTIONS_PATH))
