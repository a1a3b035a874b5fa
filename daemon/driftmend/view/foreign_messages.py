"""The words of the API server, the kubelet, the scheduler and git that `why` recognises.

They offer these facts in no other form. This is the only place in `view` that matches a message,
and one that is not recognised is still shown as it is. Our own facts are read from the status.
"""

import re

from driftmend.source.errors import NO_CREDENTIALS

# The API server
FORBIDDEN = re.compile(
    r'User "(?P<user>[^"]+)" cannot (?P<verb>\w+) resource "(?P<plural>[^"]+)" '
    r'in API group "(?P<group>[^"]*)"(?: in the namespace "(?P<namespace>[^"]+)")?'
)
ESCALATION = re.compile(r'user "(?P<user>[^"]+)" \(groups=.*is attempting to grant RBAC', re.S)
QUOTA = re.compile(r"(?P<how>exceeded|failed) quota: (?P<name>[^,:\s]+)[,:] (?P<detail>.*)", re.S)

# The kubelet
NOT_FOUND = re.compile(r'\b(?P<kind>secret|configmap) "(?P<name>[^"]+)" not found')
NO_KEY = re.compile(r"couldn't find key (?P<key>\S+) in (?P<kind>Secret|ConfigMap) (?P<name>\S+)")
PULL_FAILED = re.compile("^Failed to pull image")
BEFORE_REGISTRY_ANSWER = re.compile(r'^.*?"[^"]*"(: ErrImagePull)?:? ?')

# The scheduler
PREEMPTION_NOTE = re.compile(" preemption:.*", re.S)

# git
LOGIN_REFUSED = re.compile(
    r"authentication failed|permission denied \(|returned error: 40[13]|invalid username or"
    f"|access denied|{re.escape(NO_CREDENTIALS)}",
    re.IGNORECASE,
)
