"""Every field of Flux's specs: mapped, harmless or refused. See `translate/shape.py`."""

from driftmend.translate.shape import (
    HARMLESS,
    METADATA,
    TARGET,
    TEXTS,
    Refused,
    Required,
    harmless,
)

_NAME = Required(str)
_LOCAL = {"name": _NAME}
_REFERENCE = {"apiVersion": HARMLESS, "kind": _NAME, "name": _NAME, "namespace": str}
_PATCHES = [{"patch": Required(str), "target": TARGET}]
_IMAGES = [{"name": _NAME, "newName": str, "newTag": str, "digest": str}]
_IGNORE = [{"paths": Required([str]), "target": TARGET}]
_OLD_PATCHES = dict.fromkeys(
    ("patchesStrategicMerge", "patchesJson6902"), Refused("move it to patches")
)
_UNSIGNED = Refused("a chart's signature is not checked; remove it, and name the chart's digest")
_NO_CLOUD_LOGIN = Refused(
    "put the credentials in a Secret, and name it in secretRef", unless="generic"
)
_NO_PROXY = Refused("set HTTPS_PROXY for the daemon")
_NO_HTTP = Refused("a registry must speak HTTPS")
_ALWAYS_HOOKS = Refused("hooks always run; delete them with a patch in postRenderers")
_ALWAYS_SCHEMA = Refused("values are always checked against the chart's schema")
_CRDS = ("Skip", "Create", "CreateReplace")

_RECONCILED = {
    "interval": str,
    "suspend": bool,
    "serviceAccountName": str,
    "targetNamespace": str,
    "commonMetadata": METADATA,
    "dependsOn": [
        {"name": _NAME, "namespace": str, "readyExpr": Refused("a dependency must be Ready")}
    ],
    "healthCheckExprs": [
        {"apiVersion": _NAME, "kind": _NAME, "current": _NAME, "inProgress": str, "failed": str}
    ],
    "kubeConfig": Refused("run a daemon in that cluster"),
    "timeout": HARMLESS,
}

KUSTOMIZATION = {
    **_RECONCILED,
    "sourceRef": Required(_REFERENCE),
    "path": str,
    "prune": bool,
    "deletionPolicy": ("MirrorPrune", "Delete", "WaitForTermination", "Orphan"),
    "force": bool,
    "wait": bool,
    "healthChecks": list,
    "ignore": _IGNORE,
    "namePrefix": str,
    "nameSuffix": str,
    "patches": _PATCHES,
    "images": _IMAGES,
    "components": [str],
    "ignoreMissingComponents": bool,
    "buildMetadata": [("originAnnotations", "transformerAnnotations")],
    "decryption": {
        "provider": Required(("sops",)),
        "secretRef": _LOCAL,
        "serviceAccountName": Refused("without it, the daemon's own cloud identity can be used"),
    },
    "postBuild": {
        "substitute": TEXTS,
        "substituteFrom": [
            {"kind": Required(("ConfigMap", "Secret")), "name": _NAME, "optional": bool}
        ],
        "substituteStrategy": ("WithVariables", "Always"),
    },
    **harmless("retryInterval", "validation"),
    **_OLD_PATCHES,
}

_CHART = {
    "chart": _NAME,
    "version": str,
    "sourceRef": Required(_REFERENCE),
    "interval": str,
    "valuesFiles": [str],
    "valuesFile": Refused("list it in valuesFiles"),
    "ignoreMissingValuesFiles": bool,
    "verify": _UNSIGNED,
    "reconcileStrategy": HARMLESS,
}
HELM_CHART = _CHART | {"suspend": bool, "accessFrom": HARMLESS}

# There is no Helm release to wait for, roll back or keep a history of.
_ACTION = {
    **harmless("timeout", "strategy", "remediation", "disableWaitForJobs", "serverSideApply"),
    **harmless("disableTakeOwnership", "disableOpenAPIValidation"),
    "disableWait": bool,
    "disableHooks": _ALWAYS_HOOKS,
    "disableSchemaValidation": _ALWAYS_SCHEMA,
    "crds": _CRDS,
}
HELM_RELEASE = {
    **_RECONCILED,
    "chart": {"spec": Required(_CHART), "metadata": HARMLESS},
    "chartRef": _REFERENCE,
    "releaseName": str,
    "values": dict,
    "valuesFrom": [
        {
            "kind": Required(("ConfigMap", "Secret")),
            "name": _NAME,
            "valuesKey": str,
            "targetPath": str,
            "optional": bool,
            "literal": Refused("put the value in quotes instead"),
        }
    ],
    "postRenderers": [{"kustomize": {"patches": _PATCHES, "images": _IMAGES, **_OLD_PATCHES}}],
    "driftDetection": {"mode": ("enabled", "warn", "disabled"), "ignore": _IGNORE},
    "install": _ACTION | {"createNamespace": bool, "skipCRDs": bool, "replace": HARMLESS},
    "upgrade": {
        **_ACTION,
        "force": bool,
        "preserveValues": Refused("all values must be in Git or in valuesFrom"),
        **harmless("cleanupOnFail", "chartNameChangeStrategy"),
    },
    "uninstall": {
        "deletionPropagation": ("background", "foreground", "orphan"),
        "disableHooks": _ALWAYS_HOOKS,
        **harmless("timeout", "keepHistory", "disableWait"),
    },
    **harmless("storageNamespace", "maxHistory", "persistentClient", "test", "rollback"),
    **harmless("postRenderStrategy", "waitStrategy"),
}

_SOURCE = {
    "url": Required(str),
    "secretRef": _LOCAL,
    "interval": str,
    "suspend": bool,
    "provider": _NO_CLOUD_LOGIN,
    "serviceAccountName": Refused(_NO_CLOUD_LOGIN.advice),
    "proxySecretRef": _NO_PROXY,
    **harmless("timeout", "accessFrom"),
}
GIT_REPOSITORY = {
    **_SOURCE,
    "ref": {
        **dict.fromkeys(("branch", "tag", "name", "commit"), str),
        "semver": Refused("name a tag or a branch"),
    },
    "ignore": str,
    "sparseCheckout": [str],
    "verify": {"mode": ("HEAD", "head"), "secretRef": Required(_LOCAL)},
    "include": Refused("use a remote base"),
    "recurseSubmodules": Refused("commit a copy, or use a remote base"),
    "gitImplementation": HARMLESS,
}
HELM_REPOSITORY = {
    **_SOURCE,
    "certSecretRef": _LOCAL,
    "insecure": _NO_HTTP,
    **harmless("type", "passCredentials"),
}
OCI_REPOSITORY = {
    **_SOURCE,
    "ref": {
        **dict.fromkeys(("digest", "semver", "tag"), str),
        "semverFilter": Refused("narrow ref.semver instead"),
    },
    "certSecretRef": _LOCAL,
    "insecure": _NO_HTTP,
    "verify": _UNSIGNED,
    **harmless("layerSelector", "ignore"),
}
ARTIFACT_GENERATOR = {
    "sources": Required([_REFERENCE | {"alias": _NAME}]),
    "artifacts": Required([dict]),
    "commonMetadata": HARMLESS,
}
ARTIFACT = {
    "name": _NAME,
    "copy": Required(
        [
            {
                "from": Required(str),
                "to": Required(str),
                "exclude": Refused("use .sourceignore"),
                "strategy": ("Overwrite",),
            }
        ]
    ),
    **harmless("revision", "originRevision"),
}
