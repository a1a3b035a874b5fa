import re
import subprocess
import sys

import pytest

from driftmend.cli.main import load_command
from tests.support.product import run
from tests.support.shipped import DEPLOY, IMAGE, ROOT, by_name, overlay

pytestmark = pytest.mark.slow

VARIANTS = [".", "cronjob", "namespaced"]


def pod_of(built):
    [workload] = [each for (kind, _), each in built.items() if kind in ("Deployment", "CronJob")]
    return workload["spec"].get("jobTemplate", workload)["spec"]["template"]["spec"]


def test_deploy_is_what_the_source_gives(tmp_path):
    subprocess.run([sys.executable, ROOT / "scripts" / "deploy", tmp_path], check=True)
    committed, generated = (
        {file.relative_to(folder): file.read_text() for file in folder.rglob("*.yaml")}
        for folder in (DEPLOY, tmp_path)
    )
    assert generated
    assert committed == generated, "deploy/ is stale; run scripts/deploy"


def test_kustomize_builds_what_install_prints_without_a_cluster(tmp_path):
    repo = "https://git.example/acme/deploy.git"
    flags = ("--image", IMAGE, "--rbac", "cluster-admin", "--repo", repo, "--git-secret", "login")
    printed = by_name(run("install", "--print", *flags).stdout)
    spec = printed.pop(("GitSync", "default"))["spec"]
    assert spec == {"repo": repo, "secretRef": {"name": "login"}}
    assert by_name(overlay(tmp_path, ".", "cluster-admin")) == printed


def test_the_wide_binding_and_monitoring_are_opt_in(tmp_path):
    plain = by_name(overlay(tmp_path, "."))
    full = by_name(overlay(tmp_path, ".", "cluster-admin", "monitoring"))
    assert full.keys() - plain.keys() == {
        ("ClusterRoleBinding", "driftmend-cluster-admin"),
        ("PrometheusRule", "driftmend"),
        ("ServiceMonitor", "driftmend"),
    }
    service, monitor = full["Service", "driftmend"], full["ServiceMonitor", "driftmend"]["spec"]
    assert monitor["selector"]["matchLabels"].items() <= service["metadata"]["labels"].items()
    assert monitor["endpoints"][0]["port"] in [port["name"] for port in service["spec"]["ports"]]


def test_the_cron_job_is_as_confined_as_the_daemon(tmp_path):
    def confinement(variant, kind):
        (folder := tmp_path / kind).mkdir()
        pod = pod_of(by_name(overlay(folder, variant)))
        [container] = pod["containers"]
        shared = ("securityContext", "enableServiceLinks", "serviceAccountName", "volumes")
        return [pod[name] for name in shared], container["securityContext"], container["resources"]

    assert confinement("cronjob", "CronJob") == confinement(".", "Deployment")


@pytest.mark.parametrize("variant", VARIANTS)
def test_each_pod_fits_the_command_and_the_dockerfile(tmp_path, variant):
    pod = pod_of(by_name(overlay(tmp_path, variant)))
    [container] = pod["containers"]
    assert container["image"] == IMAGE

    name, *flags = container["args"]
    command = load_command(name)
    command.make_context(name, flags)  # only parses
    assert {each["name"] for each in container["env"]} <= {each.envvar for each in command.params}

    dockerfile = (ROOT / "Dockerfile").read_text()
    mounts = {each["name"]: each["mountPath"] for each in container["volumeMounts"]}
    assert f"XDG_CACHE_HOME={mounts['cache']} " in dockerfile


@pytest.mark.parametrize("variant", VARIANTS)
def test_each_pod_leaves_its_user_to_the_image_or_to_openshift(tmp_path, variant):
    pod = pod_of(by_name(overlay(tmp_path, variant)))
    [container] = pod["containers"]
    security = pod["securityContext"] | container["securityContext"]
    assert not security.keys() & {"runAsUser", "runAsGroup", "fsGroup", "seLinuxOptions"}
    assert security["runAsNonRoot"]
    # Under runAsNonRoot, the kubelet starts only an image whose user is a number other than 0.
    *_, user = re.findall("(?m)^USER (.*)", (ROOT / "Dockerfile").read_text())
    assert re.fullmatch(r"[1-9]\d*:[1-9]\d*", user)


@pytest.mark.parametrize("variant", [".", "namespaced"])
def test_each_port_of_the_daemon_is_served_over_ipv4_and_ipv6(tmp_path, variant):
    built = by_name(overlay(tmp_path, variant))
    [container] = pod_of(built)["containers"]
    name, *flags = container["args"]
    given = load_command(name).make_context(name, flags).params
    every_address = [("", port["containerPort"]) for port in container["ports"]]
    assert [given["listen"], given["webhook_listen"]] == every_address
    assert built["Service", "driftmend"]["spec"]["ipFamilyPolicy"] == "PreferDualStack"


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--rbac", "kinds"], "--rbac needs --image"),
        (["--image", "two words"], "is not the name of an image"),
        (["--image", ""], "is not the name of an image"),
        (["--image", IMAGE, "--repo", "./deploy"], "a pod cannot read"),
        (["--image", IMAGE, "--repo", "file:///deploy"], "a pod cannot read"),
        (["--print", "--ref", "main"], "needs --repo"),
    ],
)
def test_flags_that_cannot_work_are_refused_before_any_cluster_is_asked(invoke, flags, cause):
    result = invoke("install", *flags)
    assert result.exit_code == 2
    assert cause in result.stderr
