"""Loads one policy pack as the Pulumi CLI would run it."""

import runpy
from dataclasses import dataclass
from pathlib import Path

import yaml
from pulumi_policy import Policy

from driftmend.core.objects.paths import dig
from driftmend.core.problems import DriftmendError, Origin
from driftmend.engine.worker import fingerprint
from driftmend.engine.worker.blame import Blame, one_line
from driftmend.engine.worker.policies.environment import Environment
from driftmend.engine.worker.sdk.policy import Recording, record


@dataclass(frozen=True, slots=True)
class Pack:
    folder: Path
    main: Path
    environment: Environment
    blame: Blame
    recording: Recording

    @classmethod
    def load(cls, folder: Path) -> "Pack":
        main, blame = _main_file(folder), Blame([folder])
        environment = Environment(main.parent)
        try:
            with environment.entered(), record(blame.caller) as recording:
                runpy.run_path(str(main), run_name="__main__")
        except BaseException as error:
            problem = blame.problem(error, Origin(str(main)), actor="it")
            message = f"the policy pack did not load: {problem.message}"
            raise DriftmendError(f"{problem.origin}: {message}") from None
        if not recording.policies:
            raise DriftmendError(f"{main}: the policy pack never calls PolicyPack(...)")
        pack = cls(folder, main, environment, blame, recording)
        names = [policy.name for policy in recording.policies]
        for n, policy in enumerate(recording.policies):
            if policy.name in names[:n]:
                message = f"the pack has two policies named {policy.name}; rename one"
                raise DriftmendError(f"{pack.origin(policy)}: {message}")
        return pack

    def origin(self, policy: Policy) -> Origin:
        return self.recording.origins.get(id(policy)) or Origin(str(self.main))

    def fingerprint(self) -> str:
        imported = fingerprint.sources(self.environment.modules.values(), [self.folder])
        return fingerprint.of_files(self.folder, [self.main, *imported])


def _main_file(folder: Path) -> Path:
    if not folder.is_dir():
        raise DriftmendError(f"{folder}: the policy pack's directory does not exist")
    project = folder / "PulumiPolicy.yaml"
    try:
        settings = yaml.safe_load(project.read_bytes())
    except FileNotFoundError:
        settings = None
    except (OSError, yaml.YAMLError) as error:
        mark = getattr(error, "problem_mark", None)
        origin = Origin(str(project), mark.line + 1 if mark else 0)
        cause = getattr(error, "problem", None) or str(error)
        raise DriftmendError(f"{origin}: the file cannot be read: {one_line(cause)}") from None
    runtime = dig(settings, "runtime", "name") or dig(settings, "runtime") or "python"
    if runtime != "python":
        raise DriftmendError(f"{project}: the runtime is {runtime}; only Python packs can be used")
    main = folder / str(dig(settings, "main") or "")
    main = main / "__main__.py" if main.is_dir() else main
    if not main.is_file():
        raise DriftmendError(f"{main}: the file is missing; a policy pack starts there")
    return main
