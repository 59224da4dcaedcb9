#!/bin/sh
# Stands for `flux` in a task that has no Flux instance of its own. A job that such a task submitted
# to its leaf could wait for ever for the cores that the task holds. So the first one starts an
# instance on those cores, and all later commands go there. `runner.py` ends it with the task.
PATH=$(printf %s ":$PATH:" | awk -v own="$HIERSIM_INSTANCES" -v RS=: '$0 != own && $0 != "" { printf "%s%s", n++ ? ":" : "", $0 }')
own=$HIERSIM_INSTANCES/$HIERSIM_TASK_PID

case ${1-} in
run | submit | bulksubmit | batch | alloc)
    if mkdir "$own" 2>/dev/null; then
        (
            # shellcheck disable=SC2016
            flux start sh -c 'echo "$$ $FLUX_URI" >"$0/new" && mv "$0/new" "$0/ready" && exec sleep 2147483647' "$own"
            : >"$own/ended"
        ) </dev/null >"$own/log" 2>&1 &
    fi
    ;;
esac

if [ -d "$own" ]; then
    until [ -e "$own/ready" ]; do
        if [ -e "$own/ended" ]; then
            echo "cannot start a Flux instance for the task: $(cat "$own/log")" >&2
            exit 1
        fi
        sleep 0.05
    done
    read -r _ FLUX_URI <"$own/ready"
    # The first two would hide the GPUs that the instance gives to its jobs.
    unset ROCR_VISIBLE_DEVICES HIP_VISIBLE_DEVICES FLUX_JOB_ID FLUX_KVS_NAMESPACE
fi
exec flux "$@"
