#!/bin/sh
# Written by `taskgate hooks install`. `taskgate hooks uninstall` puts back what was here.
hook=@HOOK@
kept="$(dirname "$0")/$hook.before-taskgate"

input=
[ "$hook" = pre-push ] && input=$(cat)
feed() { [ -z "$input" ] || printf '%s\n' "$input"; }

run_kept() {
    shell=$(sed -n '1s/^#! *\(.*sh\)$/\1/p' "$kept")
    if [ -n "$shell" ] && grep -Eq 'basename.*\$0|\$\{0##' "$kept"; then
        # It goes by its own name, so it must still see the old one.
        $shell -c '. "$0.before-taskgate"' "${kept%.before-taskgate}" "$@"
    else
        "$kept" "$@"
    fi
}
if [ -x "$kept" ]; then
    feed | run_kept "$@" || exit
elif [ -n "$input" ] && [ -d "$(git rev-parse --git-common-dir)/lfs/objects" ] && command -v git-lfs >/dev/null; then
    # Git LFS came after this script, and does not install its hook over another. Without it nothing is uploaded.
    feed | git lfs pre-push "$@" || exit
fi
[ "$hook" = pre-push ] && [ -z "$input" ] && exit 0

python=$(git config taskgate.python)
if [ -x "$python" ]; then
    feed | "$python" -P -m taskgate hook "$hook" "$@"
elif command -v taskgate >/dev/null; then
    feed | taskgate hook "$hook" "$@"
else
    echo "taskgate is not installed, so nothing was checked. Install it and run \`taskgate hooks install\`, or delete $0." >&2
    exit 1
fi
