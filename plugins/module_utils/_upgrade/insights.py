"""What EKS's upgrade insights mean for a route."""

from __future__ import annotations

from .._aws.insights import describe_insight, failing_insights, insight_status
from .._engine.steps import Json
from .._resources.site import Site
from .finding import Finding, warning
from .request import Request

# Words in the names of the insights that the route's own moves clear.
ABOUT_ADDONS, ABOUT_SKEW = "add-on version compatibility", "version skew"


def read_insights(site: Site, minors: list[str]) -> list[Json]:
    return failing_insights(site.aws, site.name, "UPGRADE_READINESS", minors) if minors else []


def judge_insight(insight: Json, request: Request, *, cleared_later: tuple[str, ...] = ()) -> Finding:
    name, message = str(insight.get("name")), describe_insight(insight)
    label, advice = f"insight/{name}", str(insight.get("recommendation") or "").strip()
    if insight_status(insight) != "ERROR":
        return warning("InsightWarning", label, message, advice or "Look at it before you upgrade.")
    if request.waives(insight):
        return warning("InsightWaived", label, message, "It is waived.")
    if any(words in name.lower() for words in cleared_later):
        return warning("InsightError", label, message, "The route should clear it, and checks it again before the control plane moves.")
    remedy = f'{advice} EKS looks again daily, or on "aws eks start-insights-refresh". To go on regardless, name it in waive_insights, or set force.'
    return Finding("InsightError", label, message, remedy.strip())
