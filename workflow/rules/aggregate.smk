rule aggregate:
    """Read the ledger once, and write the labelled dataset of each experiment that has changed."""
    input:
        swept=LAUNCH.swept,
    output:
        results=[directory(f"results/{name}.zarr") for name in LAUNCH.stale_results],
        marker=LAUNCH.aggregated,
    log:
        "logs/aggregate.log",
    params:
        step=STEP,
    conda:
        NO_SEPARATE_ENVIRONMENT
    shell:
        "{params.step} aggregate {output.marker:q} --log {log:q}"
