"""The one module that a plug-in's subprocesses load at their start."""
