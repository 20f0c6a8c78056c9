#!/usr/bin/env bash
# Browsers for the review page's tests: Debian's Chromium and Firefox, or else Playwright's Chromium.
set -euo pipefail
cd "$(dirname "$0")/.."

if [ "$(id -u)" = 0 ] && grep -qs '^ID=debian' /etc/os-release; then
  command -v chromium-headless-shell && command -v firefox-esr && command -v ffmpeg && exit
  apt-get update -qq
  # Firefox plays videos with the system's codecs, which ffmpeg brings.
  DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends \
    chromium-headless-shell firefox-esr ffmpeg fonts-dejavu-core >/dev/null
elif ! { command -v chromium || command -v chromium-browser || command -v google-chrome; }; then
  .venv/bin/playwright install chromium
fi
