"""datasets → sweep → aggregate → report, for the experiments of one config."""

import shlex
import sys

from snakemake.utils import min_version

from tensorsweep.workflow.launch import launch
from tensorsweep.workflow.site import site_options

min_version("9.0")

# The config is read by tensorsweep, not by a `configfile:` line: Snakemake would merge the default
# experiments into the user's, and its YAML loader takes 1e-3 for text.
LAUNCH = launch(config, workflow.overwrite_configfiles, workflow.is_main_process)
STEP = f"{shlex.quote(sys.executable)} -P -m tensorsweep.workflow.steps"
# The steps load the plan that this process pickled, so they run in its Python and never in a conda
# environment of their own, even under --use-conda. envs/environment.yaml makes one for all of it.
NO_SEPARATE_ENVIRONMENT = lambda wildcards: None


rule all:
    """Exit non-zero if any run ended in an error or a crash, once the reports are written."""
    input:
        datasets=LAUNCH.datasets,
        swept=LAUNCH.swept,
        aggregated=LAUNCH.aggregated,
        reported=LAUNCH.reported,
        results=expand("results/{name}.zarr", name=LAUNCH.names),
        pages=expand("reports/{name}.html", name=LAUNCH.names),
    output:
        marker=touch(LAUNCH.passed),
    localrule: True
    log:
        "logs/verdict.log",
    params:
        step=STEP,
    conda:
        NO_SEPARATE_ENVIRONMENT
    shell:
        "{params.step} verdict {input.swept:q} --log {log:q}"


onsuccess:
    LAUNCH.on_success()


onerror:
    LAUNCH.on_error()


include: "workflow/rules/datasets.smk"
include: "workflow/rules/sweep.smk"
include: "workflow/rules/aggregate.smk"
include: "workflow/rules/report.smk"
