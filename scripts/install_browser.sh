#!/usr/bin/env bash
# A Chromium for the review page's tests: the system's, or else Playwright's own.
set -euo pipefail
cd "$(dirname "$0")/.."

if command -v chromium || command -v chromium-browser || command -v google-chrome; then
  exit
fi
if [ "$(id -u)" = 0 ] && grep -qs '^ID=debian' /etc/os-release; then
  apt-get update -qq
  DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends chromium fonts-dejavu-core >/dev/null
else
  .venv/bin/playwright install chromium
fi
