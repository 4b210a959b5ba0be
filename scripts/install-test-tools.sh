#!/usr/bin/env bash
# Installs what `make test-all` needs besides Python packages: Java, Chromium, axe, PostgreSQL, SeaweedFS, actionlint and gh.
set -euo pipefail
cd "$(dirname "$0")/.."

missing=()
command -v java >/dev/null || missing+=(default-jre-headless)
command -v chromium >/dev/null || command -v google-chrome >/dev/null || missing+=(chromium)
command -v curl >/dev/null || missing+=(curl)
command -v npm >/dev/null || missing+=(npm)
command -v initdb >/dev/null || compgen -G '/usr/lib/postgresql/*/bin/initdb' >/dev/null || missing+=(postgresql)
if [ ${#missing[@]} -gt 0 ]; then
  command -v apt-get >/dev/null || { echo "Install these, then run again: ${missing[*]}" >&2; exit 1; }
  as_root=(env DEBIAN_FRONTEND=noninteractive)
  [ "$(id -u)" -eq 0 ] || as_root=(sudo "${as_root[@]}")
  "${as_root[@]}" apt-get update -qq
  "${as_root[@]}" apt-get install -y -qq --no-install-recommends "${missing[@]}" >/dev/null
fi

has() { command -v "$1" >/dev/null || [ -x ".venv-tools/bin/$1" ]; }
if ! has actionlint || ! has gh || ! has weed; then
  if conda=$(command -v micromamba || command -v mamba || command -v conda); then
    rm -rf .venv-tools
    "$conda" create --yes --quiet --prefix "$PWD/.venv-tools" --override-channels --channel conda-forge \
      actionlint gh seaweedfs
  elif has weed; then
    echo "actionlint or gh is not installed, so a test will be skipped." >&2
  else
    echo "Install SeaweedFS (weed), or micromamba, which can. Then run again." >&2
    exit 1
  fi
fi

[ -d .venv-tools/node_modules/axe-core ] || npm install --silent --no-package-lock --prefix .venv-tools axe-core@4
