"""One context in a kubeconfig file."""

from __future__ import annotations

import importlib.util
import os
import re
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from functools import partial
from pathlib import Path

from ..._aws.token import sign_token, token_audience
from ..._common.errors import Failure, Refusal
from ..._common.locking import has_abandoned_lock
from ..._common.options import STATE, Options, flag, text
from ..._common.trees import dig
from ..._common.types import Json
from ..._common.values import cleared
from ..._engine.plan import Action, Change, Plan, Step
from ..._engine.upstream import Upstream
from ..._kube.client.proxies import MISSING_SOCKS, lacks_socks
from ..._kube.client.transport import MISSING_PACKAGE
from ..._kube.config.contexts import Context, merged, other_cluster, referent
from ..._kube.config.document import entries
from ..._kube.config.identity import Identity
from ..._kube.config.logins import (
    AUTHENTICATOR,
    AWS_CLI,
    PROFILE_FILES,
    TOKEN,
    Login,
    auth_of,
    expiry_of,
    profile_of,
    role_of,
)
from ..._kube.config.search import NOWHERE, Location, absolute, find, locate, read_config
from ..base.cluster_child import UNUSABLE, absent_cluster, cluster_starting, unusable_cluster
from ..base.context import STARTING, ClusterContext
from ..base.resource import Observed
from .edits import Edit, Switch, Unlock, changes
from .identity import cluster_arn, identity_of
from .removal import find_target, what_stays

OPTIONS: Options = {
    **STATE,
    "path": {"type": "path"},
    "context": text(),
    "namespace": text(),
    "set_current_context": flag(),
    "replace_context": flag(default=False),
    "auth": text(choices=[AWS_CLI, AUTHENTICATOR, TOKEN]),
    "role_arn": text(),
    "proxy_url": text(),
    "backup": flag(default=False),
    "write": flag(default=True),
    "verify": flag(default=False),
}


@dataclass(kw_only=True)
class ObservedKubeconfig(Observed):
    """`live` is the cluster as it is now."""

    edit: Edit
    config: Json = field(repr=False)
    # A removal also edits the later files of KUBECONFIG that have the context.
    further: list[tuple[Edit, Json]] = field(default_factory=list, repr=False)
    abandoned_lock: bool = False

    @property
    def wanted(self) -> Context | None:
        """None for a removal."""
        return self.edit.want if isinstance(self.edit.want, Context) else None

    @property
    def has_endpoint(self) -> bool:
        return bool(dig(self.live, "endpoint") and dig(self.live, "certificateAuthority.data"))


class Kubeconfig:
    def __init__(self, context: ClusterContext, options: Json) -> None:
        self.context = context
        self.options = options
        self.present = options.get("state", "present") == "present"
        self.writes = options.get("write", True)
        self.verifies = self.present and options.get("verify", False)
        self._backup_suffix = f".{datetime.now(UTC):%Y%m%dT%H%M%S.%f}Z~"

    @property
    def label(self) -> str:
        return f"kubeconfig/{self.options.get('context') or self.context.name}"

    def observe(self, upstream: Upstream) -> ObservedKubeconfig:
        if problems := _problems(self.options):
            raise Refusal(problems)
        observed = self._observe_wanted(upstream) if self.present else self._observe_removal()
        observed.abandoned_lock = self.writes and has_abandoned_lock(observed.edit.location.path)
        return observed

    def _observe_wanted(self, upstream: Upstream) -> ObservedKubeconfig:
        live = self._live(upstream)
        arn = live["arn"] if live else cluster_arn(self.context.aws, self.context.name)
        name = self.options.get("context") or arn
        location, config = self._read(self._search(name, arn))[0] if self.writes else (NOWHERE, {})
        missing: list[str] = []
        warnings: list[str] = []
        login = self._login(live, referent(config, name, "user")[1], missing, warnings, upstream)
        want = self._context(name, identity_of(arn, self.context.name, live), login)
        return ObservedKubeconfig(
            edit=Edit(location, name, want, self._backup(location.path)),
            config=config,
            live=live,
            cluster=self.context.planned(upstream),
            missing_prerequisites=missing,
            warnings=warnings,
        )

    def _observe_removal(self) -> ObservedKubeconfig:
        context = self.context
        arn = "" if "context" in self.options else cluster_arn(context.aws, context.name)
        name = self.options.get("context") or arn
        # The target is read once per task. Destroy removes the context only when the cluster is gone, and a new
        # search would not find the files that have been edited.
        target = context.aws.remember(
            ("kubeconfig context", context.name, name, self.options.get("path")),
            lambda: find_target(context, name, self._read(self._search(name, arn))),
        )
        (edit, config), *further = [
            (Edit(location, name, target.cluster, self._backup(location.path)), content)
            for location, content in self._read(target.paths)
        ]
        return ObservedKubeconfig(edit=edit, config=config, further=further, warnings=list(target.warnings))

    def plan(self, observed: ObservedKubeconfig) -> Plan:
        plan = self._readiness(observed) if self.present else Plan()
        if plan.refusals:
            return plan
        location = observed.edit.location
        plan.warnings += [*observed.warnings, *location.warnings]
        for edit, before in [(observed.edit, observed.config), *observed.further]:
            after = edit.previewed(before)
            if self.writes and after != before:
                plan.steps.append(_editing(edit, before, after))
            if observed.wanted:
                plan.extend(self._identity_notes(observed.wanted.login, referent(after, edit.context, "user")[1]))
            elif isinstance(edit.want, Identity):
                plan.warnings += what_stays(edit, edit.want, before, after)
        if observed.abandoned_lock and not any(step.write for step in plan.steps):
            summary = f"remove the lock that a killed run left on {location.path}"
            plan.steps.append(Step(action=Action.UPDATE, summary=summary, write=Unlock(location.path)))
        if observed.wanted:
            plan.extend(self._precedence(observed.wanted, location))
        return replace(plan, steps=[replace(step, is_local=True) for step in plan.steps])

    def result(self, observed: ObservedKubeconfig) -> Json:
        edit, config, want = observed.edit, observed.config, observed.wanted
        result: Json = {"context": edit.context}
        if self.writes:
            result |= {
                "path": str(edit.location.path),
                "backup_file": str(edit.backup) if edit.backup and edit.backup.exists() else None,
            }
        elif want and observed.has_endpoint and not observed.missing_prerequisites:
            config = result["kubeconfig"] = merged({}, want, partial(sign_token, self.context.aws, want.login.audience))
        if want:
            user = referent(edit.previewed(config), edit.context, "user")[1]
            stored = referent(config, edit.context, "user")[1]
            result |= {"cluster_arn": want.cluster.arn, "server": want.server, "auth": auth_of(user)}
            result["token_expires_at"] = expiry_of(user) if user == stored else None
        return {key: value for key, value in result.items() if value is not None}

    def _live(self, upstream: Upstream) -> Json | None:
        live = self.context.describe()
        may_be_stale = live["status"] in STARTING if live else upstream.is_applying
        return self.context.describe(fresh=True) if may_be_stale else live

    def _search(self, name: str, arn: str) -> list[Path]:
        return [absolute(self.options["path"])] if self.options.get("path") else find(name, arn)

    def _read(self, paths: Iterable[Path]) -> list[tuple[Location, Json]]:
        try:
            return [(locate(path, is_explicit=bool(self.options.get("path"))), read_config(path)) for path in paths]
        except Failure as failure:
            raise Refusal([str(failure)]) from None

    def _backup(self, path: Path) -> Path | None:
        return Path(f"{path}{self._backup_suffix}") if self.options.get("backup") else None

    def _context(self, name: str, cluster: Identity, login: Login) -> Context:
        return Context(
            name=name,
            cluster=cluster,
            login=login,
            namespace=self._setting("namespace"),
            proxy_url=self._setting("proxy_url"),
            make_current=self.options.get("set_current_context"),
            may_replace=self.options.get("replace_context", False),
        )

    def _login(
        self, live: Json | None, user: Json, missing: list[str], warnings: list[str], upstream: Upstream
    ) -> Login:
        aws, role = self.context.aws, self._setting("role_arn")
        # Access keys take precedence over a profile, so the profile is then not the task's identity.
        profile = None if "access_key" in aws.settings else aws.settings.get("profile")
        is_ambient = "profile" not in self.options and profile == (
            os.environ.get("AWS_PROFILE") or os.environ.get("AWS_DEFAULT_PROFILE")
        )
        signs = (self.options.get("auth") or auth_of(user)) == TOKEN
        return Login(
            cluster_name=self.context.name,
            audience=token_audience(live) if live else self.context.name,
            region=aws.region,
            auth=self.options.get("auth"),
            role_arn=role and self.context.principal_arn(role, [role_of(user)], missing, warnings, upstream),
            profile=None if is_ambient else profile,
            ambient_profile=profile,
            profile_files={
                name: str(absolute(os.path.expandvars(os.environ[name])))
                for name in PROFILE_FILES
                if os.environ.get(name)
            },
            assume_role=aws.settings.get("assume_role"),
            # The cluster treats all sessions of a role as one identity.
            principal=re.sub(r"(:assumed-role/[^/]+)/.*", r"\1", str(aws.caller)) if signs else "",
            now=datetime.now(UTC),
        )

    def _setting(self, option: str) -> str | None:
        return cleared(self.options[option]) if option in self.options else None

    def _readiness(self, observed: ObservedKubeconfig) -> Plan:
        name, plan = self.context.name, Plan(missing_prerequisites=list(observed.missing_prerequisites))
        if observed.cluster is None:
            plan.missing_prerequisites.insert(0, absent_cluster(name))
        elif observed.cluster["status"] in UNUSABLE:
            plan.refusals.append(unusable_cluster(observed.cluster))
        elif observed.live and observed.live["status"] not in STARTING and not observed.has_endpoint:
            plan.refusals.append(
                f"EKS reports no endpoint and certificate authority for cluster {name}. "
                "A cluster that is only registered has none."
            )
        elif observed.cluster["status"] in STARTING and not self.writes and not self.options.get("wait", True):
            plan.refusals.append(
                f"Cluster {name} is still being created, so there is no kubeconfig to return. Set wait to true."
            )
        elif observed.live["status"] in STARTING if observed.live else not self.writes:
            plan.steps.append(cluster_starting(name))
        return plan

    def _precedence(self, want: Context, location: Location) -> Plan:
        """Plan for the earlier files of KUBECONFIG, whose entries kubectl prefers."""
        plan = Plan()
        if hiding := location.hiding(want.name):
            other = other_cluster(location.earlier[hiding], want.name, want.cluster, locate(hiding))
            words = f"kubectl takes context {want.name} from {hiding}, which precedes {location.path} in KUBECONFIG."
            words += f" That one leads to {other}." if other else ""
            notes = plan.refusals if other and (want.make_current or self.verifies) else plan.warnings
            notes.append(f"{words} Set context to another name, or remove that one.")
        path = location.choosing()
        if want.make_current and path and (current := location.earlier[path]["current-context"]) != want.name:
            summary = f"make {want.name} the current context in {path}"
            switch = Switch(path, want.name, self._backup(path))
            change = Change("current_context", str(current), want.name)
            step = Step(action=Action.UPDATE, summary=summary, write=switch, subject=str(path), changes=(change,))
            plan.steps.append(step)
        return plan

    def _identity_notes(self, login: Login, user: Json) -> Plan:
        """Warn if kubectl will log in as another identity than this task."""
        plan, assumed = Plan(), login.assume_role or {}
        if auth_of(user) not in (AWS_CLI, AUTHENTICATOR):
            return plan
        has_own_keys = self.context.aws.settings.get("access_key") not in (None, os.environ.get("AWS_ACCESS_KEY_ID"))
        if has_own_keys and not profile_of(user):
            plan.warnings.append(
                "Access keys are never written to a kubeconfig, "
                "so kubectl will use whatever AWS credentials it finds. Use profile, or set auth to token."
            )
        if assumed and role_of(user) not in ("", assumed["role_arn"]):
            plan.warnings.append(
                f"kubectl will assume {role_of(user)} directly, not by way of assume_role. "
                "Set role_arn for another role, or auth to token."
            )
        if assumed.get("external_id") and role_of(user) == assumed["role_arn"] and not self.writes:
            plan.refusals.append(
                "Ansible hides the external_id of assume_role in results, so the returned kubeconfig would not work. "
                "Set auth to token."
            )
        return plan


def _editing(edit: Edit, before: Json, after: Json) -> Step:
    if not isinstance(edit.want, Context):
        action, words = Action.DELETE, "remove context {} from {}"
    elif edit.context in entries(before, "context"):
        action, words = Action.UPDATE, "update context {} in {}"
    else:
        action, words = Action.CREATE, "add context {} to {}"
    return Step(
        action=action,
        summary=words.format(edit.context, edit.location.path),
        write=edit,
        subject=str(edit.location.path),
        changes=changes(before, after, edit.context),
    )


def _problems(options: Json) -> list[str]:
    namespace, proxy, role = (cleared(options.get(option, "")) for option in ("namespace", "proxy_url", "role_arn"))
    problems = []
    if namespace and not re.fullmatch(r"[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?", namespace):
        problems.append(
            f'namespace "{namespace}" is not a Kubernetes namespace. '
            "Use up to 63 lower-case letters, digits and inner hyphens."
        )
    if proxy and not re.fullmatch(r"(https?|socks5)://\S+", proxy):
        problems.append(
            "proxy_url must be a URL that starts with http://, https:// or socks5://. "
            "To remove the proxy, set it to none."
        )
    if role.startswith("arn:") and not re.fullmatch(r"arn:[a-z-]+:iam::\d{12}:role/\S+", role):
        problems.append(
            f'role_arn "{role}" is not the ARN of an IAM role. One looks like arn:aws:iam::111122223333:role/name.'
        )
    if options.get("state") == "absent" and not options.get("write", True):
        problems.append(
            "state is absent and write is false, which leaves nothing to do. To preview a removal, use check mode."
        )
    if options.get("verify") and options.get("state") != "absent" and importlib.util.find_spec("kubernetes") is None:
        problems.append(MISSING_PACKAGE)
    if options.get("verify") and options.get("state") != "absent" and lacks_socks(proxy):
        problems.append(MISSING_SOCKS)
    return problems
