# Any image of Debian 12 or later will do. Pin it by digest for a repeatable build.
ARG BASE=debian:bookworm-slim

FROM ${BASE} AS system
# tini reaps what a killed git leaves behind.
# Group 0 may write to the cache, because a platform that assigns the user also assigns that group.
RUN apt-get update \
 && DEBIAN_FRONTEND=noninteractive apt-get install --yes --no-install-recommends \
      ca-certificates git gpg libnss-wrapper openssh-client python3 tini \
 && apt-get clean && rm -rf /var/lib/apt/lists/* \
 && groupadd --gid 65532 driftmend \
 && useradd --uid 65532 --gid 65532 --no-log-init --create-home --skel /dev/null \
      --shell /usr/sbin/nologin driftmend \
 && install -d /etc/driftmend/stacks \
 && chmod 755 /home/driftmend \
 && install -d -o driftmend -g 0 -m 775 /var/cache/driftmend

FROM system AS build
RUN apt-get update \
 && DEBIAN_FRONTEND=noninteractive apt-get install --yes --no-install-recommends python3-venv \
 && python3 -m venv /opt/driftmend
# For a mirror. Neither this nor the optional secret `ca` reaches the final image.
ARG PIP_INDEX_URL
COPY . /source
RUN --mount=type=secret,id=ca \
    if [ -s /run/secrets/ca ]; then export PIP_CERT=/run/secrets/ca SSL_CERT_FILE=/run/secrets/ca; fi \
 && export PATH="/opt/driftmend/bin:$PATH" \
 && pip install --no-cache-dir --no-compile --constraint /source/constraints.txt /source \
 && programs=$(python -c 'import asyncio; from driftmend.programs.fetch import programs; \
print(*asyncio.run(programs("helm", "kustomize", "sops", pinned=True)).values())') \
 && install $programs /opt/driftmend/bin/
# A read-only root cannot cache bytecode, and a layer need not keep the files' times.
RUN python3 -m compileall -q -f -j 0 --invalidation-mode unchecked-hash /opt/driftmend/lib

FROM system
COPY scripts/image-ssh /usr/local/bin/ssh
RUN chmod 755 /usr/local/bin/ssh && ln -s ssh /usr/local/bin/ssh-keygen
COPY --from=build /opt/driftmend /opt/driftmend
# To add kinds:     COPY stacks/ /etc/driftmend/stacks/
# To add policies:  COPY policies/ /etc/driftmend/policies/
#                   ENV DRIFTMEND_POLICIES=/etc/driftmend/policies
ENV PATH=/opt/driftmend/bin:/usr/local/bin:/usr/bin:/bin \
    HOME=/home/driftmend \
    LANG=C.UTF-8 \
    XDG_CACHE_HOME=/var/cache/driftmend \
    DRIFTMEND_STACKS=/etc/driftmend/stacks
# In numbers, so that the kubelet can check runAsNonRoot.
USER 65532:65532
ENTRYPOINT ["tini", "-s", "--", "driftmend"]
CMD ["--help"]
