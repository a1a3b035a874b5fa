"""Which versions of Kubernetes `driftmend install` warns about."""

import pytest

from driftmend.install import server_version


@pytest.mark.parametrize("version", ["v1.9.11", "v1.28.15-eks-a737599", "v1.27.3+k3s1"])
def test_an_older_version_is_named_with_the_oldest_supported(version):
    warning = server_version.too_old(version)
    assert f"runs Kubernetes {version}, but driftmend supports 1.29 and later" in warning


@pytest.mark.parametrize("version", ["v1.29.0", "v1.29.1-gke.1589000", "v1.100.0", "v2.0.0", ""])
def test_a_supported_or_unknown_version_gets_no_warning(version):
    assert server_version.too_old(version) is None
