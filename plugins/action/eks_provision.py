# Copyright (c) the converge.eks contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

from ..plugin_utils import _controller_python  # noqa: F401 - it must run first  # pylint: disable=unused-import

# isort: split
from contextlib import suppress
from typing import Any

from ansible.module_utils.common.validation import check_type_dict

from ..plugin_utils._kubeconfig_action import KubeconfigAction
from ..plugin_utils._outcome_action import OutcomeAction


class ActionModule(OutcomeAction, KubeconfigAction):
    def _kubeconfig_options(self) -> Any:
        # These are imported late, as only an async task needs them.
        from ..module_utils._common.errors import Failure
        from ..module_utils._spec.arguments import extract_connection_options

        with suppress(Failure, TypeError):  # The module refuses what cannot be read here.
            spec = extract_connection_options(dict(self._task.args)).get("spec", {})
            return check_type_dict(spec.get("kubeconfig"))
        return None

    def _returns_secret(self) -> bool:
        # A spec file on another host cannot be read here, and may ask for one.
        is_unread = bool(self._task.args.get("spec_file")) and self._connection.transport != "local"
        return is_unread or super()._returns_secret()

    def _must_hide(self, result: dict[str, Any]) -> bool:
        # The spec asks for the kubeconfig to be returned, so the role cannot know that it should set no_log.
        return "kubeconfig" in (result.get("kubeconfig") or {})
