rule dataset:
    """Write one experiment's arrays to results/datasets/EXPERIMENT.zarr."""
    output:
        marker=LAUNCH.state + "/dataset-{digest,[0-9a-f]+}-{experiment}",
    shell:
        STEP + " dataset {output.marker:q}"
