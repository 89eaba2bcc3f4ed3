"""Snakemake finds `--executor tensorsweep` by this package's name."""

from typing import Any

from snakemake_interface_executor_plugins.executors.base import AbstractExecutor
from snakemake_interface_executor_plugins.settings import CommonSettings

common_settings = CommonSettings(
    non_local_exec=True,
    implies_no_shared_fs=False,
    job_deploy_sources=False,
    pass_envvar_declarations_to_cmd=False,
    auto_deploy_default_storage_provider=False,
)


class Executor(AbstractExecutor):
    """Every Snakemake in the environment imports this module, so the real one loads on use."""

    def __new__(cls, *arguments: Any, **keywords: Any) -> Any:
        from tensorsweep.workflow.executor import SlurmExecutor

        return SlurmExecutor(*arguments, **keywords)
