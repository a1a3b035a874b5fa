import pytest

from driftmend.core.objects.identity import GITSYNC, Key
from driftmend.forge.project import project_of
from driftmend.forge.status import ForgeError
from driftmend.runtime.commit_status import context_of

GITHUB = "https://api.github.com/repos/acme/deploy"
OWN = "https://git.example"


@pytest.mark.parametrize(
    ("provider", "repo", "api_url", "expected"),
    [
        ("github", "https://github.com/acme/deploy.git", None, GITHUB),
        ("github", "https://me:s3cret@www.github.com/acme/deploy/", None, GITHUB),
        ("github", "git@github.com:acme/deploy.git", None, GITHUB),
        ("github", "ssh://git@ssh.github.com:443/acme/deploy.git", None, GITHUB),
        ("github", "git@alias:acme/deploy", "https://api.github.com/", GITHUB),
        ("github", "co@co.ghe.com:a/b.git", None, "https://api.co.ghe.com/repos/a/b"),
        ("github", f"{OWN}:8443/a/b.git", None, f"{OWN}:8443/api/v3/repos/a/b"),
        ("github", "ssh://git@git.example:2222/a/b", None, f"{OWN}/api/v3/repos/a/b"),
        ("github", "git@ssh.example:a/b", f"{OWN}/api/v3/", f"{OWN}/api/v3/repos/a/b"),
        (
            "github",
            "https://github.com.git.example/a/b",
            None,
            "https://github.com.git.example/api/v3/repos/a/b",
        ),
        ("gitlab", f"{OWN}/a/b/c.d.git", None, f"{OWN}/api/v4/projects/a%2Fb%2Fc.d"),
        (
            "gitlab",
            "ssh://git@altssh.gitlab.com:443/a/b/c.git",
            None,
            "https://gitlab.com/api/v4/projects/a%2Fb%2Fc",
        ),
        ("gitlab", f"{OWN}/lab/a/b.git", f"{OWN}/lab", f"{OWN}/lab/api/v4/projects/a%2Fb"),
        (
            "gitlab",
            "git@git.example:lab/a/b.git",
            f"{OWN}/lab/api/v4",
            f"{OWN}/lab/api/v4/projects/lab%2Fa%2Fb",
        ),
        ("gitea", f"{OWN}/Code/tea/a/b.git", None, f"{OWN}/Code/tea/api/v1/repos/a/b"),
        ("gitea", "http://[::1]:3000/a/b", None, "http://[::1]:3000/api/v1/repos/a/b"),
        ("gitea", "git@git.example:a/b.git", f"{OWN}/tea", f"{OWN}/tea/api/v1/repos/a/b"),
        ("gitea", "git@git.example:/srv/repos/a/b.git", None, f"{OWN}/api/v1/repos/a/b"),
    ],
)
def test_the_api_follows_from_the_spec(provider, repo, api_url, expected):
    url = project_of(provider, repo, api_url, None).statuses("abc")
    assert str(url) == f"{expected}/statuses/abc"


@pytest.mark.parametrize(
    ("repo", "api_url", "cause"),
    [
        ("/srv/acme/deploy", OWN, "spec.repo is a local path"),
        (f"{OWN}/deploy.git", None, "spec.repo does not end in OWNER/NAME"),
        (f"{OWN}/a/b", "https://git.example:port", "spec.commitStatus.apiUrl has no valid host"),
        (f"{OWN}/a/b", "https:///api", "spec.commitStatus.apiUrl has no valid host"),
    ],
)
def test_an_address_that_names_no_project_is_refused(repo, api_url, cause):
    with pytest.raises(ForgeError, match=cause):
        project_of("gitea", repo, api_url, None)


def test_only_a_branch_or_a_tag_is_named_as_the_ref():
    refs = ["main", "refs/heads/a/b", "refs/tags/v1", None, "HEAD", "refs/pull/1/head", "ab" * 20]
    named = [project_of("gitlab", f"{OWN}/a/b", None, ref).ref for ref in refs]
    assert named == ["main", "a/b", "v1", None, None, None, None]


def test_each_gitsync_of_each_cluster_has_a_context_of_its_own():
    def context(namespace, name, cluster="1a2b3c4d-0"):
        return context_of(Key(*GITSYNC.group_kind, namespace, name), cluster)

    assert context("driftmend-system", "apps") == "driftmend/apps/1a2b3c4d"
    assert context("shop", "apps", "99999999-0") == "driftmend/shop/apps/99999999"
    long = {context("n" * 63, "a" * 252 + end) for end in "xy"}
    assert len(long) == 2
    assert max(map(len, long)) <= 255
