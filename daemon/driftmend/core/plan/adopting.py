"""What to warn of when objects are adopted from other tools, in a preview and in Events."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from driftmend.core.diff.other_tools import Release, helm_release
from driftmend.core.objects.identity import CHART, Key
from driftmend.core.plan.plan import Step
from driftmend.core.wording import listing


def adoption_warnings(owner: Key, steps: Iterable[Step]) -> Iterator[tuple[str, str]]:
    """Reasons and messages."""
    releases: dict[Release, list[str]] = defaultdict(list)
    adoptions = sorted((step for step in steps if step.adopts), key=lambda step: step.key)
    for step in adoptions if owner.group_kind != CHART.group_kind else ():  # it retires the release
        # What comes from another owner was warned of when that one adopted it.
        if step.live and not step.live.owner and (release := helm_release(step.live.manifest)):
            releases[release].append(str(step.key))
    for release, names in sorted(releases.items()):
        yield "HelmReleaseAdopted", _helm_warning(release, names)
    for step in adoptions:
        if step.left_behind:
            yield "FieldsNotInGit", f"{step.key}: {step.not_in_git}"


def _helm_warning(release: Release, names: list[str]) -> str:
    namespace, name = release
    return (
        f"the Helm release {namespace}/{name} still lists {listing(names)}, so `helm uninstall` "
        "would delete what driftmend adopts; once it is adopted, make Helm forget the release with "
        f"`kubectl -n {namespace} delete secret -l owner=helm,name={name}`"
    )
