"""Resolve the plugin paths of a format 1 course, so that nbgrader runs before it is migrated.

The first plugin that opens the course migrates it.
"""

import sys
from functools import partial
from types import ModuleType

from descent_grader import plugins
from descent_grader.config.migration import PLUGIN_NAMES


def register_format_1_modules(package: str) -> None:
    """Add each format 1 module below `package` to `sys.modules`."""
    for path in PLUGIN_NAMES:
        name = path.decode().rpartition(".")[0]
        while name.startswith(f"{package}."):
            module = sys.modules[name] = ModuleType(name)
            vars(module)["__getattr__"] = partial(_get_plugin, name)
            name = name.rpartition(".")[0]


def _get_plugin(module_name: str, name: str) -> object:
    if (plugin_name := PLUGIN_NAMES.get(f"{module_name}.{name}".encode())) is None:
        raise AttributeError(f"module {module_name!r} has no attribute {name!r}")
    return getattr(plugins, plugin_name.decode())
