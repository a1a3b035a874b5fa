"""A kubeconfig means what it means to kubectl: both log in as the same user, or both refuse.

In a form, `$name` stands for a value of the real server's, and `${name}` for that value inside a
longer text.
"""

import base64
import json
import os
import re
import subprocess
from contextlib import ExitStack
from string import Template

import pytest
import yaml

from driftmend.kube.config import Target
from driftmend.kube.errors import ClusterError
from driftmend.sandbox import flags
from tests.support.kubeconfigs import (
    ROBOT,
    V1,
    as_driftmend,
    as_kubectl,
    b64,
    config,
    credential,
    robot_token,
)
from tests.support.loopback import PrivateCa
from tests.support.network import Tunnel, refusing_port

SECRET = "wJalrXUtnFEMI"
CA, CERTIFICATE, KEY = "certificate-authority", "client-certificate", "client-key"
ADDRESS = {"server": "$server", f"{CA}-data": "$ca64"}
TOKEN = {"token": "$token"}
PAIR = {f"{CERTIFICATE}-data": "$certificate64", f"{KEY}-data": "$key64"}
PLAIN = yaml.safe_dump(config(ADDRESS, TOKEN))
OTHER = config(ADDRESS, {"token": "$robot"}, "b")
ECHO = '#!/bin/sh\nprintf %s "$ANSWER"\n'
BESIDE = {
    "ca.crt": "# The cluster’s CA\n${ca}",  # noqa: RUF001
    "pki/me.crt": "$certificate",
    "pki/me.key": "$key",
    "pki/both.pem": "${key}${certificate}",
    "robot": "${robot}\n",
    "empty": "",
    "bin/echo-answer": ECHO,
}


def cluster_with(**fields):
    return config(ADDRESS | {name.replace("_", "-"): v for name, v in fields.items()}, TOKEN)


def trusting(fields):
    return config({"server": "$server"} | fields, TOKEN)


def user(fields):
    return config(ADDRESS, fields)


def plugin(answer=credential(token="${robot}"), env=(), others=None, **more):  # noqa: B008
    env = [{"name": "AWS_SECRET_ACCESS_KEY", "value": SECRET}, *env]
    fields = {"apiVersion": V1, "command": "./bin/echo-answer", "interactiveMode": "Never"}
    fields |= {"env": [*env, {"name": "ANSWER", "value": answer}]} | more
    return user({"exec": fields} | (others or {}))


def oidc(name="oidc", others=None, **settings):
    known = {"idp-issuer-url": "$nowhere", "client-id": "cli", "client-secret": SECRET}
    fields = known | {key.replace("_", "-"): value for key, value in settings.items()}
    return user({"auth-provider": {"name": name, "config": fields}} | (others or {}))


ACCEPTED = {
    # The file
    "plain": (PLAIN, "admin"),
    "JSON with tabs": (json.dumps(config(ADDRESS, TOKEN), indent="\t"), "admin"),
    "CRLF and a byte order mark": ("\ufeff" + PLAIN.replace("\n", "\r\n"), "admin"),
    "UTF-16 from PowerShell": ((PLAIN.replace("\n", "\r\n"), "utf-16"), "admin"),
    "document markers": (f"---\n{PLAIN}---\nnot: read\n", "admin"),
    "no apiVersion or kind": (re.sub("(apiVersion|kind): .*\n", "", PLAIN), "admin"),
    "a key twice": (f"current-context: gone\n{PLAIN}", "admin"),
    "unknown fields": (f"{PLAIN}preferences: {{colors: true}}\nnote: 2024-01-01\n", "admin"),
    "names that YAML 1.1 reads as a date": (re.sub(r": a\n", ": 2024-01-01\n", PLAIN), "admin"),
    "an ARN as the name": (config(ADDRESS, TOKEN, "arn:aws:eks:eu-1:1:cluster/a"), "admin"),
    "a merge key": (
        "base: &base {token: '$token'}\n" + PLAIN.replace("token: $token", "<<: *base"),
        "admin",
    ),
    # Several files
    "the first file picks the context": ([OTHER, PLAIN], ROBOT),
    "the first file to define a name wins": ([user(PAIR), PLAIN], "me"),
    "an absent, an empty and a comment-only file": ([None, "", "# none\n", PLAIN], "admin"),
    "a file of nulls": (["clusters: null\ncontexts: null\ncurrent-context: ''\n", PLAIN], "admin"),
    "a file with only the current context": (["current-context: b\n", PLAIN, OTHER], ROBOT),
    "a broken user that is not in use": ([PLAIN, config(ADDRESS, {"exec": {}}, "b")], "admin"),
    # The cluster
    "a slash after the server": (cluster_with(server="${server}/"), "admin"),
    "the scheme in capitals": (cluster_with(server="HTTPS://${host}"), "admin"),
    "the server by name": (cluster_with(server="https://localhost:${port}"), "admin"),
    "tls-server-name": (cluster_with(tls_server_name="localhost"), "admin"),
    "a CA file beside the kubeconfig": (trusting({CA: "ca.crt"}), "admin"),
    "empty CA data beside a file": (trusting({CA: "ca.crt", f"{CA}-data": ""}), "admin"),
    "CA data in lines": (trusting({f"{CA}-data": "$ca64_in_lines"}), "admin"),
    "a bundle of CAs": (trusting({f"{CA}-data": "$bundle64"}), "admin"),
    "the server's certificate as its CA": (trusting({f"{CA}-data": "$leaf64"}), "admin"),
    "insecure": (trusting({"insecure-skip-tls-verify": True}), "admin"),
    "insecure with empty CA data": (
        trusting({"insecure-skip-tls-verify": True, f"{CA}-data": ""}),
        "admin",
    ),
    "nulls": (cluster_with(proxy_url=None, tls_server_name=None, extensions=None), "admin"),
    "minikube's extensions": (
        cluster_with(extensions=[{"name": "cluster_info", "extension": {"version": "v1"}}]),
        "admin",
    ),
    "an HTTP proxy": (cluster_with(server="$nowhere", proxy_url="http://${tunnel}"), "admin"),
    "a SOCKS proxy": (cluster_with(server="$nowhere", proxy_url="socks5://${tunnel}"), "admin"),
    "kubectl proxy, which gets no token": (
        config({"server": "http://${front}"}, {"token": "$robot"}),
        "admin",
    ),
    "kubectl proxy without a scheme": (config({"server": "$front"}, None), "admin"),
    # The user
    "a certificate": (user(PAIR), "me"),
    "certificate files": (user({CERTIFICATE: "pki/me.crt", KEY: "./pki/me.key"}), "me"),
    "one file for both": (user({CERTIFICATE: "pki/both.pem", KEY: "pki/both.pem"}), "me"),
    "a key without a certificate": (user(TOKEN | {KEY: "absent"}), "admin"),
    "a certificate and a token, as AKS gives": (user(PAIR | TOKEN), "me"),
    "a certificate and a password, as k3s gave": (
        user(PAIR | {"username": "a", "password": SECRET}),
        "me",
    ),
    "a token file": (user({"tokenFile": "robot"}), ROBOT),
    "a token and a token file": (user(TOKEN | {"tokenFile": "robot"}), ROBOT),
    "a token and an absent token file": (user(TOKEN | {"tokenFile": "absent"}), "admin"),
    "a token and an empty token file": (user(TOKEN | {"tokenFile": "empty"}), "admin"),
    "empty fields": (user(TOKEN | {"username": "", "as": "", "exec": None, KEY: ""}), "admin"),
    "acting as another": (
        user(
            TOKEN
            | {"as": "viewer", "as-uid": "7", "as-groups": ["a", "b"]}
            | {"as-user-extra": {"example.com/why": ["one", "two"]}}
        ),
        "viewer",
    ),
    # Exec plugins
    "a plugin beside the kubeconfig": (plugin(), ROBOT),
    "a plugin on PATH": (plugin(command="echo-answer"), ROBOT),
    "a plugin whose env has another PATH": (
        plugin(command="echo-answer", env=[{"name": "PATH", "value": "/nonexistent"}]),
        ROBOT,
    ),
    "an env item without a value": (plugin(env=[{"name": "AWS_PROFILE"}]), ROBOT),
    "null args": (plugin(args=None, installHint=None), ROBOT),
    "v1beta1 without interactiveMode": (
        plugin(
            credential(f"{V1}beta1", token="${robot}"),
            apiVersion=f"{V1}beta1",
            interactiveMode=None,
        ),
        ROBOT,
    ),
    "an answer in YAML": (
        plugin(f"apiVersion: {V1}\nkind: ExecCredential\nstatus:\n  token: ${{robot}}\n"),
        ROBOT,
    ),
    "an answer with a certificate": (
        plugin(
            credential(clientCertificateData="${json_certificate}", clientKeyData="${json_key}")
        ),
        "me",
    ),
    "an expiry in nanoseconds": (
        plugin(credential(token="${robot}", expirationTimestamp="2200-01-01T00:00:00.123456789Z")),
        ROBOT,
    ),
    "a token before a plugin": (plugin(command="false", others=TOKEN), "admin"),
    "a certificate before a plugin": (plugin(command="false", others=PAIR), "me"),
    # OIDC
    "an ID token": (oidc(id_token="$robot"), ROBOT),
    "a token before an ID token": (oidc(id_token="$robot", others=TOKEN), "admin"),
}

REFUSED = {
    "only a comment": ("# none\n", "no current context"),
    "a context that is gone": (PLAIN.replace("context: a", "context: b"), 'no context "b".*: a'),
    "no server": (config({}, TOKEN), 'context "a" names no cluster that has a server'),
    "a tab": (f"token: {SECRET}\n\tb: [", r"config-0:2: .*tabs"),
    "only a token": (SECRET, "not a kubeconfig"),
    "another kind": (PLAIN.replace("kind: Config", "kind: Secret"), "not a kubeconfig"),
    "users as a mapping": (f"users: {{a: {{token: {SECRET}}}}}", "users must be a list"),
    "a user as text": (user(SECRET), r"users\[0\].user must be a mapping"),
    "a name twice": (
        config(ADDRESS, TOKEN) | {"users": [{"name": "a", "user": TOKEN}] * 2},
        'user "a" is defined twice',
    ),
    "a number as the token": (user({"token": 31337}), 'user "a": token must be a string; quote'),
    "a flag in quotes": (trusting({"insecure-skip-tls-verify": "false"}), "must be true or false"),
    "a TLS server without a scheme": (cluster_with(server="$host"), "start .* with https://"),
    "a port that is no number": (cluster_with(server=f"https://a:{SECRET}@[::1]:x"), "be a URL"),
    "no CA": (trusting({}), "certificate is not trusted"),
    "another CA": (trusting({f"{CA}-data": "$stranger64"}), "certificate is not trusted"),
    "another tls-server-name": (cluster_with(tls_server_name="b.invalid"), "not trusted"),
    "a tls-server-name that is no name": (cluster_with(tls_server_name="a..b"), "cannot be sent"),
    "another CA behind a SOCKS proxy": (
        trusting({f"{CA}-data": "$stranger64", "proxy-url": "socks5://${tunnel}"}),
        "certificate verify failed",
    ),
    "a proxy's password that is not Latin-1": (
        cluster_with(proxy_url=f"http://a:{SECRET}%E2%82%AC@${{closed}}"),
        "cannot reach the cluster",
    ),
    "a CA and insecure": (cluster_with(insecure_skip_tls_verify=True), "both"),
    "a CA file and CA data": (cluster_with(certificate_authority="ca.crt"), "both set"),
    "an absent CA file": (trusting({CA: "gone.crt"}), "/kube/gone.crt: No such file"),
    "a CA that is not PEM": (trusting({f"{CA}-data": b64("text")}), "no certificate in PEM"),
    "output of `config view`": (trusting({f"{CA}-data": "DATA+OMITTED"}), "--raw"),
    "a proxy of another scheme": (cluster_with(proxy_url=f"ftp://a:{SECRET}@b"), "proxy-url"),
    "a SOCKS proxy that is down": (cluster_with(proxy_url="socks5://${closed}"), "SOCKS proxy"),
    "a key that is not base64": (user(PAIR | {f"{KEY}-data": "$key"}), "key-data is not base64"),
    "a key in place of its path": (
        user({CERTIFICATE: "pki/me.crt", KEY: "$key64"}),
        "cannot read client-key: ",
    ),
    "a certificate without a key": (user({CERTIFICATE: "pki/me.crt"}), "no client-key"),
    "a key that is none": (user(PAIR | {f"{KEY}-data": b64(SECRET)}), "must be a pair"),
    "a token in place of its path": (user({"tokenFile": SECRET}), "cannot read tokenFile: "),
    "an empty token file": (user({"tokenFile": "empty"}), "token file is empty"),
    "a wrong token": (user({"token": SECRET}), "did not accept our credentials"),
    "a token on two lines": (user({"token": f"{SECRET}\nmore"}), "line break"),
    "a token and a password": (user(TOKEN | {"username": "a", "password": SECRET}), "both"),
    "groups without a user": (user(TOKEN | {"as-groups": ["a"]}), "need `as`"),
    "an absent plugin": (
        plugin(command="absent", installHint="Run:\n  brew install it"),
        "plugin absent was not found; Run: brew install it",
    ),
    "a plugin that cannot run": (plugin(command="./robot"), "robot: Permission denied"),
    "a plugin that fails": (plugin(command="false"), "false failed with exit code 1"),
    "a plugin of v1alpha1": (plugin(apiVersion=f"{V1}alpha1"), "apiVersion must be"),
    "a plugin that needs a terminal": (plugin(interactiveMode="Always"), "not a terminal"),
    "an env item without a name": (plugin(env=[{"value": SECRET}]), r"env\[1\].name is missing"),
    "a number in env": (plugin(env=[{"name": "A", "value": 1}]), r"exec.env\[1\].value must be"),
    "a bare token as the answer": (plugin(SECRET), "not an ExecCredential"),
    "no answer": (plugin(""), "not an ExecCredential"),
    "an answer of another version": (
        plugin(credential(f"{V1}beta1", token=SECRET)),
        f"not an ExecCredential of {V1}$",
    ),
    "an answer without a token": (plugin(credential()), "must have a token"),
    "an answer with half a pair": (plugin(credential(clientKeyData=SECRET)), "and its key"),
    "an expiry that is no time": (
        plugin(credential(token=SECRET, expirationTimestamp="2200-01-01")),
        "RFC 3339",
    ),
    "a plugin and a provider": (plugin(others={"auth-provider": {"name": "oidc"}}), "both"),
    "the gcp provider": (oidc("gcp", access_token=SECRET), "gke-gcloud-auth-plugin"),
    "an unknown provider": (oidc("other", others=TOKEN), '"other" is unknown'),
    "an ID token that is no JWT": (oidc(id_token=SECRET), "not a JWT"),
    "an expired ID token": (oidc(id_token="a.e30.c"), "expired .* log in again"),
    "an OIDC provider that is down": (oidc(refresh_token=SECRET), "cannot reach the OIDC provider"),
}

MORE_LENIENT = {
    "v1 without interactiveMode": (plugin(interactiveMode=None), ROBOT),
    "a line break after the token": (user({"token": "${token}\n"}), "admin"),
}


@pytest.fixture(scope="module")
def values(cluster):
    box, me = cluster.sandbox, yaml.safe_load(cluster.user_kubeconfig("me").read_text())
    ca, stranger = box.ca_file.read_text(), PrivateCa().ca.decode()
    pems = {
        "ca": ca,
        "stranger": stranger,
        "bundle": stranger + ca,
        "leaf": (box.folder / flags.SERVER_CERTIFICATE).read_text(),
        "certificate": base64.b64decode(me["users"][0]["user"][f"{CERTIFICATE}-data"]).decode(),
        "key": base64.b64decode(me["users"][0]["user"][f"{KEY}-data"]).decode(),
    }
    command = [cluster.kubectl_path, f"--kubeconfig={cluster.kubeconfig}", "proxy", "--port=0"]
    with ExitStack() as stack:
        front = stack.enter_context(subprocess.Popen(command, stdout=subprocess.PIPE, text=True))
        stack.callback(front.terminate)
        closed = f"127.0.0.1:{stack.enter_context(refusing_port())}"
        tunnel = stack.enter_context(Tunnel(box.server))
        yield (
            pems
            | {f"{name}64": b64(pem) for name, pem in pems.items()}
            | {f"json_{name}": json.dumps(pem)[1:-1] for name, pem in pems.items()}
            | {
                "ca64_in_lines": base64.encodebytes(ca.encode()).decode(),
                "server": box.server,
                "host": box.server.removeprefix("https://"),
                "port": box.server.rpartition(":")[2],
                "token": box.token,
                "robot": robot_token(cluster),
                "closed": closed,
                "nowhere": f"https://{closed}",
                "tunnel": tunnel.url.removeprefix("https://"),
                "front": front.stdout.readline().split()[-1],
            }
        )


@pytest.fixture
def given(values, tmp_path, monkeypatch):
    """Writes a form, and makes it the environment's kubeconfig, from another directory."""

    def filled(form):
        if isinstance(form, dict):
            return {name: filled(value) for name, value in form.items()}
        if isinstance(form, list):
            return [filled(value) for value in form]
        return Template(form).safe_substitute(values) if isinstance(form, str) else form

    def write(name, form):
        text, encoding = form if isinstance(form, tuple) else (form, "utf-8")
        text = filled(text) if isinstance(text, str) else yaml.safe_dump(filled(text))
        (file := tmp_path / "kube" / name).parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(text.encode(encoding))
        file.chmod(0o700 if name.startswith("bin/") else 0o600)

    def give(form):
        forms = form if isinstance(form, list) else [form]
        configs = {f"config-{index}": each for index, each in enumerate(forms)}
        for name, each in (BESIDE | configs).items():
            if each is not None:
                write(name, each)
        monkeypatch.chdir(tmp_path)
        monkeypatch.setenv("PATH", f"{tmp_path}/kube/bin{os.pathsep}{os.environ['PATH']}")
        monkeypatch.setenv("KUBECONFIG", os.pathsep.join(f"kube/{name}" for name in configs))
        monkeypatch.setattr(os, "isatty", lambda _: False)

    return give


@pytest.mark.parametrize(("form", "name"), ACCEPTED.values(), ids=ACCEPTED)
def test_what_kubectl_accepts_logs_in_as_the_same_user(cluster, given, form, name):
    given(form)
    theirs = as_kubectl(cluster, Target())
    assert theirs
    assert theirs["username"] == name
    assert as_driftmend(Target()) == theirs


@pytest.mark.parametrize(("form", "cause"), REFUSED.values(), ids=REFUSED)
def test_what_kubectl_refuses_gets_one_line_with_no_credential(cluster, given, values, form, cause):
    given(form)
    assert as_kubectl(cluster, Target()) is None
    with pytest.raises(ClusterError, match=cause) as refusal:
        as_driftmend(Target())
    hidden = [SECRET, "31337", values["token"], values["robot"], values["key64"][60:100], "\n"]
    assert [part for part in hidden if part in str(refusal.value)] == []


@pytest.mark.parametrize(("form", "name"), MORE_LENIENT.values(), ids=MORE_LENIENT)
def test_a_harmless_slip_that_kubectl_refuses_is_accepted(cluster, given, form, name):
    given(form)
    assert as_kubectl(cluster, Target()) is None
    assert as_driftmend(Target())["username"] == name
