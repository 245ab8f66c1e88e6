"""One context in a kubeconfig file."""

from __future__ import annotations

import importlib.util
import os
import re
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import partial
from pathlib import Path

from .._aws.token import sign_token, token_audience
from .._engine.compare import dig
from .._engine.errors import Failure, Refusal
from .._engine.run import Run
from .._engine.steps import UNKNOWN, Json, Plan, Step
from .._input.options import STATE, Options, flag, text
from .._input.values import cleared
from .._kube.channel import MISSING_PACKAGE
from .._kube.contexts import Context, merged, referent
from .._kube.document import entries
from .._kube.edits import Edit, Unlock, changes
from .._kube.locking import has_abandoned_lock
from .._kube.logins import AUTHENTICATOR, AWS_CLI, TOKEN, Login, auth_of, expiry_of, profile_of, role_of
from .._kube.search import Location, locate, read_config
from .._kube.sources import from_sheets
from .child import UNUSABLE, absent_cluster, cluster_starting, unusable_cluster
from .kubeconfig_proof import prove
from .site import STARTING, Site

OPTIONS: Options = {
    **STATE,
    "path": {"type": "path"},
    "context": text(),
    "namespace": text(),
    "set_current_context": flag(),
    "auth": text(choices=[AWS_CLI, AUTHENTICATOR, TOKEN]),
    "role_arn": text(),
    "proxy_url": text(),
    "backup": flag(default=False),
    "write": flag(default=True),
    "verify": flag(default=False),
}


@dataclass(kw_only=True)
class Seen:
    edit: Edit
    config: Json = field(repr=False)
    # As it is now, and as it will be when this resource gets its turn.
    live: Json | None = None
    cluster: Json | None = None
    abandoned_lock: bool = False
    missing: list[str] = field(default_factory=list)


class Kubeconfig:
    def __init__(self, site: Site, options: Json) -> None:
        self.site = site
        self.options = options
        self.present = options.get("state", "present") == "present"
        self.writes = options.get("write", True)
        self.verifies = self.present and options.get("verify", False)
        self._backup_suffix = f".{datetime.now(UTC):%Y%m%dT%H%M%S.%f}Z~"

    @property
    def label(self) -> str:
        return f"kubeconfig/{self.options.get('context') or self.site.name}"

    def observe(self) -> Seen:
        if problems := _problems(self.options):
            raise Refusal(problems)
        live = self._live() if self.present else None
        # Removing a context by name needs nothing from AWS.
        arn = live["arn"] if live else self._arn() if self.present or "context" not in self.options else ""
        name = self.options.get("context") or arn
        location, config = self._read(name, arn)
        missing: list[str] = []
        want = self._context(name, arn, live, self._login(live, referent(config, name, "user")[1], missing)) if self.present else None
        backup = Path(f"{location.path}{self._backup_suffix}") if self.options.get("backup") else None
        cluster, abandoned = self.site.view() if self.present else None, self.writes and has_abandoned_lock(location.path)
        return Seen(edit=Edit(location, name, want, backup), config=config, live=live, cluster=cluster, abandoned_lock=abandoned, missing=missing)

    def plan(self, have: Seen) -> Plan:
        plan = self._readiness(have) if self.present else Plan()
        if plan.refusals:
            return plan
        edit, path = have.edit, have.edit.location.path
        plan.warnings += edit.location.warnings
        if not self.present and (other := self._other_cluster(have)):
            return plan.extend(Plan(warnings=[f"Context {edit.context} in {path} is for another cluster, {other}, so it was left alone."]))
        after = edit.previewed(have.config)
        if edit.want:
            plan.extend(self._identity_notes(edit.want.login, referent(after, edit.context, "user")[1]))
        if self.writes and after != have.config:
            plan.steps.append(_editing(edit, have.config, after))
        elif have.abandoned_lock:
            plan.steps.append(Step(action="update", summary=f"remove the lock that a killed run left on {path}", write=Unlock(path)))
        return plan

    def result(self, have: Seen) -> Json:
        edit, config = have.edit, have.config
        result: Json = {"context": edit.context}
        if self.writes:
            result |= {"path": str(edit.location.path), "backup_file": str(edit.backup) if edit.backup and edit.backup.exists() else None}
        elif edit.want and _is_reachable(have.live) and not have.missing:
            config = result["kubeconfig"] = merged({}, edit.want, partial(sign_token, self.site.aws, edit.want.login.audience))
        if edit.want:
            user = referent(edit.previewed(config), edit.context, "user")[1]
            stored = referent(config, edit.context, "user")[1]
            result |= {"cluster_arn": edit.want.arn, "server": edit.want.server, "auth": auth_of(user)}
            result["token_expires_at"] = expiry_of(user) if user == stored else None
        return {key: value for key, value in result.items() if value is not None}

    def verified_result(self, run: Run, have: Seen) -> Json:
        """`result`, once the context has been tried if `verify` asks for that. Call it after all else that the task does."""
        result = self.result(have)
        if not self.verifies:
            return result
        # What a preview has left undone may be what access depends on.
        if run.check_mode and (run.journal.changed or have.missing or not _is_reachable(have.live)):
            return {**result, "verified": False}
        cluster = self.site.live(fresh=True)
        if cluster is None or cluster["status"] in STARTING:
            run.journal.warn([f"Context {have.edit.context} was not verified, as cluster {self.site.name} is not active yet."])
            return {**result, "verified": False}
        location, name = have.edit.location, have.edit.context
        config = read_config(location.path) if self.writes else result["kubeconfig"]
        sheets = [(sheet, location.path.parent) for sheet in (config, *location.neighbours)]
        route = from_sheets(sheets, name, str(location.path) if self.writes else "the returned kubeconfig")
        with run.progress.waiting(self.label, "verify access to the cluster"):
            prove(self.site.aws, cluster, route, entries(config, "context").get(name, {}).get("namespace") or "default")
        return {**result, "verified": True}

    def _live(self) -> Json | None:
        live = self.site.live()
        return self.site.live(fresh=True) if (live["status"] in STARTING if live else self.site.expected is not None) else live

    def _arn(self) -> str:
        aws = self.site.aws
        return f"arn:{aws.caller.partition}:eks:{aws.region}:{aws.caller.account}:cluster/{self.site.name}"

    def _read(self, name: str, arn: str) -> tuple[Location, Json]:
        if not self.writes:
            return Location(Path()), {}
        try:
            location = locate(self.options.get("path"), name, arn)
            return location, read_config(location.path)
        except Failure as failure:
            raise Refusal([str(failure)]) from None

    def _context(self, name: str, arn: str, live: Json | None, login: Login) -> Context:
        return Context(
            name=name,
            arn=arn,
            server=dig(live, "endpoint") or UNKNOWN,
            authority=dig(live, "certificateAuthority.data") or UNKNOWN,
            login=login,
            namespace=self._setting("namespace"),
            proxy_url=self._setting("proxy_url"),
            make_current=self.options.get("set_current_context"),
        )

    def _login(self, live: Json | None, user: Json, missing: list[str]) -> Login:
        aws, role = self.site.aws, self._setting("role_arn")
        # Keys beat a profile, which then says nothing about who this is.
        profile = None if "access_key" in aws.settings else aws.settings.get("profile")
        is_ambient = "profile" not in self.options and profile == (os.environ.get("AWS_PROFILE") or os.environ.get("AWS_DEFAULT_PROFILE"))
        signs = (self.options.get("auth") or auth_of(user)) == TOKEN
        return Login(
            cluster_name=self.site.name,
            audience=token_audience(live) if live else self.site.name,
            region=aws.region,
            auth=self.options.get("auth"),
            role_arn=role and self.site.role_arn(role, missing),
            profile=None if is_ambient else profile,
            ambient_profile=profile,
            assume_role=aws.settings.get("assume_role"),
            # A role's sessions are all one identity to the cluster.
            principal=re.sub(r"(:assumed-role/[^/]+)/.*", r"\1", str(aws.caller)) if signs else "",
            now=datetime.now(UTC),
        )

    def _setting(self, option: str) -> str | None:
        return cleared(self.options[option]) if option in self.options else None

    def _readiness(self, have: Seen) -> Plan:
        name, plan = self.site.name, Plan(missing=list(have.missing))
        if have.cluster is None:
            plan.missing.insert(0, absent_cluster(name))
        elif have.cluster["status"] in UNUSABLE:
            plan.refusals.append(unusable_cluster(have.cluster))
        elif have.live and have.live["status"] not in STARTING and not _is_reachable(have.live):
            plan.refusals.append(f"EKS reports no endpoint and certificate authority for cluster {name}. A cluster that is only registered has none.")
        elif have.cluster["status"] in STARTING and not self.writes and not self.options.get("wait", True):
            plan.refusals.append(f"Cluster {name} is still being created, so there is no kubeconfig to return. Set wait to true.")
        elif have.live["status"] in STARTING if have.live else not self.writes:
            plan.steps.append(cluster_starting(name))
        return plan

    def _other_cluster(self, have: Seen) -> str | None:
        """The cluster that a context to be removed is for, if that is plainly not this one."""
        arn = referent(have.config, have.edit.context, "cluster")[0].partition("#")[0]
        found = re.fullmatch(r"arn:[^:]+:eks:([^:]+):\d+:cluster/(.+)", arn)
        return arn if found and (found[1], found[2]) != (self.site.aws.settings.get("region", found[1]), self.site.name) else None

    def _identity_notes(self, login: Login, user: Json) -> Plan:
        """Where the program that kubectl runs will not be who this task is."""
        plan, assumed = Plan(), login.assume_role or {}
        if auth_of(user) not in (AWS_CLI, AUTHENTICATOR):
            return plan
        if self.site.aws.settings.get("access_key") not in (None, os.environ.get("AWS_ACCESS_KEY_ID")) and not profile_of(user):
            plan.warnings.append(
                "Access keys are never written to a kubeconfig, so kubectl will use whatever AWS credentials it finds. Use profile, or set auth to token."
            )
        if assumed and role_of(user) not in ("", assumed["role_arn"]):
            plan.warnings.append(f"kubectl will assume {role_of(user)} directly, not by way of assume_role. Set role_arn for another role, or auth to token.")
        if assumed.get("external_id") and role_of(user) == assumed["role_arn"] and not self.writes:
            plan.refusals.append("Ansible hides the external_id of assume_role in results, so the returned kubeconfig would not work. Set auth to token.")
        return plan


def _is_reachable(cluster: Json | None) -> bool:
    return bool(dig(cluster, "endpoint") and dig(cluster, "certificateAuthority.data"))


def _editing(edit: Edit, before: Json, after: Json) -> Step:
    if edit.want is None:
        action, words = "delete", "remove context {} from {}"
    elif edit.context in entries(before, "context"):
        action, words = "update", "update context {} in {}"
    else:
        action, words = "create", "add context {} to {}"
    return Step(action=action, summary=words.format(edit.context, edit.location.path), write=edit, changes=changes(before, after, edit.context))


def _problems(options: Json) -> list[str]:
    namespace, proxy, role = (cleared(options.get(option, "")) for option in ("namespace", "proxy_url", "role_arn"))
    problems = []
    if namespace and not re.fullmatch(r"[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?", namespace):
        problems.append(f'namespace "{namespace}" is not a Kubernetes namespace. Use up to 63 lower-case letters, digits and inner hyphens.')
    if proxy and not re.fullmatch(r"(https?|socks5)://\S+", proxy):
        problems.append("proxy_url must be a URL that starts with http://, https:// or socks5://. To remove the proxy, set it to none.")
    if role.startswith("arn:") and not re.fullmatch(r"arn:[a-z-]+:iam::\d{12}:role/\S+", role):
        problems.append(f'role_arn "{role}" is not the ARN of an IAM role. One looks like arn:aws:iam::111122223333:role/name.')
    if options.get("state") == "absent" and not options.get("write", True):
        problems.append("state is absent and write is false, which leaves nothing to do. To preview a removal, use check mode.")
    if options.get("verify") and options.get("state") != "absent" and importlib.util.find_spec("kubernetes") is None:
        problems.append(MISSING_PACKAGE)
    return problems
