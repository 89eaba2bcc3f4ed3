rule aggregate:
    """Read the ledger once, and write each experiment's labelled dataset."""
    input:
        swept=LAUNCH.swept,
    output:
        results=[directory(f"results/{name}.zarr") for name in LAUNCH.names],
        marker=LAUNCH.aggregated,
    shell:
        STEP + " aggregate {output.marker:q}"
