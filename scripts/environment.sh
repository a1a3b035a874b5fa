# shellcheck shell=sh
# Sourced by the other scripts, with $root set to the checkout.

venv=$root/.venv
constraints=$root/constraints.txt

fail() {
  echo "error: $*" >&2
  exit 1
}

is_recent() {
  "$1" -c 'import sys; sys.exit(sys.version_info < (3, 11))' >/dev/null 2>&1
}

find_python() {
  for python in ${PYTHON:+"$PYTHON"} python3 python3.14 python3.13 python3.12 python3.11 python; do
    is_recent "$python" && return
    [ -z "${PYTHON:-}" ] || break
  done
  found=$("${PYTHON:-python3}" --version 2>&1) || found="no ${PYTHON:-python3}"
  fail "driftmend needs Python 3.11 or later, but found $found; install one, or set PYTHON to it"
}

make_venv() {
  find_python
  "$python" -c 'import ensurepip, venv' 2>/dev/null ||
    fail "$python cannot make a virtual environment; on Debian or Ubuntu, install python3-venv"
  "$python" -m venv --clear "$venv" || fail "cannot make a virtual environment in $venv"
}

# Installs the checkout in $venv, with the extras in $1 such as "[dev]", unless that has been done.
# Other arguments go to pip.
prepare() {
  extras=$1
  shift
  stamp=$venv/installed$extras
  wanted=$(echo "$root" | cat - "$root/pyproject.toml" "$constraints" | cksum)
  if is_recent "$venv/bin/python" && [ "$(cat "$stamp" 2>/dev/null)" = "$wanted" ]; then
    return
  fi
  if ! is_recent "$venv/bin/python" || ! "$venv/bin/python" -m pip --version >/dev/null 2>&1; then
    make_venv
  fi
  echo "Installing driftmend in $venv" >&2
  (
    cd "$root" &&
      "$venv/bin/python" -m pip install --quiet --disable-pip-version-check \
        --constraint "$constraints" --editable ".$extras" "$@" >&2
  ) || fail "pip could not install driftmend; its message is above"
  echo "$wanted" >"$stamp"
}

minor_version() {
  "$1" -c 'import sys; print("%d.%d" % sys.version_info[:2])'
}

# Most of the tests' CPU goes to starting Python. conda-forge's is built with profile-guided
# optimization, and needs a quarter less than one that pyenv has built.
prefer_conda_python() {
  version=$1
  prefix=${XDG_CACHE_HOME:-$HOME/.cache}/driftmend/test-tools/python-$version
  if [ -e "$prefix/complete" ] ||
    micromamba create --quiet --yes --prefix "$prefix" --override-channels \
      --channel conda-forge "python=$version"; then
    touch "$prefix/complete"
    PYTHON=$prefix/bin/python
  else
    echo "warning: no Python $version from conda-forge; the tests may take longer" >&2
  fi
}

prepare_for_tests() {
  if [ -z "${PYTHON:-}" ] && [ ! -e "$venv" ] && command -v micromamba >/dev/null; then
    find_python
    prefer_conda_python "$(minor_version "$python")"
  fi
  # The tests start hundreds of commands. The few modules that those import are compiled once.
  unset PYTHONDONTWRITEBYTECODE
  prepare "[dev]" --no-compile
}

run_tests() {
  cd "$root" || exit
  PATH=$venv/bin:$PATH
  exec "$venv/bin/python" -m pytest -n 3 "$@"
}
