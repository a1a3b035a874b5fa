"""Loads `pulumi_kubernetes`'s lazy modules in the fork server, so that each worker need not."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager

import pulumi
import pulumi_kubernetes

from driftmend.core.objects.identity import Type


def warm(types: Iterable[Type]) -> None:
    with plain_annotations():
        for api_version in {each.api_version for each in types}:
            group, _, version = api_version.rpartition("/")
            if "." not in group or group.endswith(".k8s.io"):
                package = getattr(pulumi_kubernetes, group.partition(".")[0] or "core", None)
                getattr(getattr(package, version, None), "outputs", None)


@contextmanager
def plain_annotations() -> Iterator[None]:
    """Meanwhile `pulumi.Input[T]` is just `T`.

    The generated modules build thousands of these unions, and the SDK only ever unwraps them.
    """
    names, real = vars(pulumi), pulumi.Input
    names["Input"] = _Unwrapped
    try:
        yield
    finally:
        names["Input"] = real


class _Unwrapped:
    def __class_getitem__(cls, inner: object) -> object:
        return inner
