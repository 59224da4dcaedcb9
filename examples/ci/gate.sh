#!/usr/bin/env bash
# Builds a scheduler in the current git checkout and at its target, and gates the one against the other.
# The GitHub Action and the GitLab recipe both run it. The exit status is 1 for a regression, and 2 if
# nothing could be compared.
#
#   GATE_TARGET        The commit or branch to compare with. It is fetched from origin if need be.
#   GATE_BUILD         Shell commands that build the scheduler, in the root of either tree
#   GATE_SCHEDULER     The path of the program that they build, from that root
#   GATE_INSTRUCTIONS  true, the default, or false
#   GATE_ARGUMENTS     More flags for hiersim check, split at spaces
#   GATE_OUT           The folder for check.md, check.xml and the failing cases. Default: hiersim-gate
set -euo pipefail

fail() {
    echo "$0: $1" >&2
    exit 2
}

for name in GATE_TARGET GATE_BUILD GATE_SCHEDULER; do
    [[ -n ${!name:-} ]] || fail "$name is empty; the head of this script says what to give"
done
set -f
# shellcheck disable=SC2206
flags=(${GATE_ARGUMENTS:-})
case ${GATE_INSTRUCTIONS:-true} in
true) flags+=(--instructions) ;;
false) ;;
*) fail "GATE_INSTRUCTIONS must be true or false" ;;
esac

if ! commit=$(git rev-parse --quiet --verify --end-of-options "$GATE_TARGET^{commit}"); then
    git fetch --quiet --no-tags -- origin "$GATE_TARGET" || fail "cannot fetch the target $GATE_TARGET"
    commit=FETCH_HEAD
fi
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"; git worktree prune' EXIT
git worktree add --quiet --detach "$scratch/target" "$commit" || fail "cannot check out $GATE_TARGET"

for tree in "$scratch/target" .; do
    (cd "$tree" && bash -eo pipefail -c "$GATE_BUILD") || fail "the build failed in $tree"
    [[ -x $tree/$GATE_SCHEDULER ]] || fail "the build in $tree made no program $GATE_SCHEDULER"
done

out=${GATE_OUT:-hiersim-gate}
hiersim check --scheduler "$GATE_SCHEDULER" --against "$scratch/target/$GATE_SCHEDULER" \
    --markdown "$out/check.md" --junit "$out/check.xml" --reproducers "$out/cases" "${flags[@]}"
