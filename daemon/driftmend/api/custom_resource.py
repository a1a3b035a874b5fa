"""`CustomResource`: an object of any kind. Unlike Pulumi's own class, it has a status."""

from typing import Any

import pulumi
from pulumi_kubernetes.apiextensions.CustomResource import CustomResourceArgs
from pulumi_kubernetes.meta.v1.outputs import ObjectMeta


class CustomResource(pulumi.CustomResource):
    """The fields of `spec` and `status` are spelt as in YAML: `plan.status["lastRun"]`."""

    metadata: pulumi.Output[ObjectMeta]
    spec: pulumi.Output[Any]
    status: pulumi.Output[Any]

    def __init__(
        self,
        resource_name: str,
        api_version: str,
        kind: str,
        spec: Any = None,
        metadata: Any = None,
        opts: pulumi.ResourceOptions | None = None,
    ) -> None:
        inputs = CustomResourceArgs.__new__(CustomResourceArgs)
        vars(inputs).update(
            api_version=api_version, kind=kind, metadata=metadata, spec=spec, status=None
        )
        super().__init__(f"kubernetes:{api_version}:{kind}", resource_name, inputs, opts)  # type: ignore[arg-type]

    @staticmethod
    def get(
        resource_name: str,
        api_version: str,
        kind: str,
        id: pulumi.Input[str],  # noqa: A002
        opts: pulumi.ResourceOptions | None = None,
    ) -> "CustomResource":
        """Reads the object `NAME` or `NAMESPACE/NAME`. Its kind must be in the stack's `reads`."""
        opts = pulumi.ResourceOptions.merge(opts, pulumi.ResourceOptions(id=id))
        return CustomResource(resource_name, api_version, kind, opts=opts)
