rule dataset:
    """Write one experiment's arrays to results/datasets/EXPERIMENT.zarr."""
    output:
        marker=f"{LAUNCH.state}/dataset-{{digest}}-{{experiment}}",
    wildcard_constraints:
        digest="[0-9a-f]+",
    log:
        "logs/datasets/{experiment}-{digest}.log",
    params:
        step=STEP,
    conda:
        NO_SEPARATE_ENVIRONMENT
    shell:
        "{params.step} dataset {output.marker:q} --log {log:q}"
