"""Whether a GitSync with `spec.verify` would accept the previewed commit."""

from collections.abc import Callable

from driftmend.core.objects.owner import Owner
from driftmend.core.problems import DriftmendError, Problem, Reason
from driftmend.core.wording import short
from driftmend.kube.errors import ClusterError
from driftmend.owners.gitsync.reading import UnknownError
from driftmend.owners.gitsync.spec import spec_of
from driftmend.owners.shared.logins import MissingSecretError
from driftmend.preview.change import Files
from driftmend.preview.levels import Questions
from driftmend.source.git.clone import is_trial_merge
from driftmend.source.snapshot import CommitFiles, Snapshot


async def refused_signature(
    sync: Owner, files: Snapshot, change: Files, questions: Questions, warn: Callable[[str], None]
) -> Problem | None:
    if (verify := spec_of(sync).verify) is None:
        return None
    unchecked = f"{sync.key} takes only signed commits, and no signature was checked"
    if not isinstance(files, CommitFiles):
        warn(f"{unchecked}; commit the change, and pass --ref")
        return None
    if (
        change.root
        and files.revision == change.revision
        and await is_trial_merge(change.root, files.revision)
    ):
        warn(f"{unchecked}: commit {short(files.revision)} is a merge that only this clone has")
        return None
    key = verify.secret_ref.key(sync.key)
    try:
        signers = await questions.levels.in_cluster(key)
        if signers is None and not sync.uid:  # it may come with its GitSync
            signers = await questions.in_files(key)
        if signers is None:
            raise MissingSecretError(key, "spec.verify.secretRef")
        fault = await files.repository.verify(files.revision, signers)
    except UnknownError as error:
        warn(f"{unchecked}: {error}")
        return None
    except ClusterError:
        raise
    except DriftmendError as error:
        fault = f"commit {short(files.revision)} cannot be verified: {error}"
    return Problem(Reason.SIGNATURE_INVALID, f"{sync.key}: {fault}") if fault else None
