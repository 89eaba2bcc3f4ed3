# tensorsweep holds a lock of its own, which a killed process cannot leave behind.
nolock: true
rerun-incomplete: true
# What is stale is decided by the hashes in the markers' names.
rerun-triggers: [mtime]
scheduler: greedy
quiet: [rules, host, reason]
